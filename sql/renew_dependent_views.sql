-- Defines each view that uses one of the vault's views again, as it is. The server then records today's names of
-- the columns that it uses.
do $$ declare statement text; begin
  for statement in
    select distinct concat('create or replace view ', c.oid::regclass,
      ' with (' || array_to_string(c.reloptions, ', ') || ')', ' as ', pg_get_viewdef(c.oid))
    from pg_class used
    join pg_depend d on d.refclassid = 'pg_class'::regclass and d.refobjid = used.oid
    join pg_rewrite r on d.classid = 'pg_rewrite'::regclass and r.oid = d.objid
    join pg_class c on c.oid = r.ev_class and c.oid <> used.oid
    where used.relnamespace = current_schema()::regnamespace and used.relkind = 'v'
      and c.relkind = 'v' and pg_has_role(c.relowner, 'usage')
  loop execute statement; end loop;
end $$
