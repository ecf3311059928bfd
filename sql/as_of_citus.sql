-- Citus cannot plan an SQL function that has a parameter.
create or replace function {as_of}(timestamptz) returns setof {current}
language plpgsql stable set search_path from current
as $body$ begin return query
{rows};
end $body$
