-- Each table, view, index and function of a schema, and each table's columns with their types.
-- An empty schema gives one row, and one that does not exist gives none.
select coalesce(c.relname, '')::text, a.attname::text, format_type(a.atttypid, a.atttypmod)
from pg_namespace n
left join pg_class c on c.relnamespace = n.oid
left join pg_attribute a
  on a.attrelid = c.oid and c.relkind in ('r', 'p') and a.attnum > 0 and not a.attisdropped
where n.nspname = {schema}
union all
-- Through pg_depend, because pg_proc has no index on the schema.
select p.proname::text, null, null
from pg_namespace n
join pg_depend d
  on d.refclassid = 'pg_namespace'::regclass and d.refobjid = n.oid
  and d.classid = 'pg_proc'::regclass
join pg_proc p on p.oid = d.objid
where n.nspname = {schema}
