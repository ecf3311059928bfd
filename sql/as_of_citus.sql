-- as_of.sql for Citus, which cannot plan an SQL function that has a parameter.
create or replace function {name}({parameters}) returns setof {current}
-- PL/pgSQL looks its tables up when it runs, so the function keeps the vault's `search_path`.
language plpgsql stable set search_path from current
as $body$ begin return query
{query};
end $body$
