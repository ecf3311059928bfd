-- The columns that mean the same in every zone, as a plan spells them: instants, numbers,
-- intervals and booleans.
with recursive columns as (
  select scan.alias, a.attname, a.atttypid as type
  from unnest({aliases}, {schemas}, {tables}) scan (alias, schema, name)
  join pg_namespace n on n.nspname = scan.schema
  join pg_class c on c.relnamespace = n.oid and c.relname = scan.name
  join pg_attribute a on a.attrelid = c.oid
  union all
  -- A domain is as good as its base type.
  select alias, attname, t.typbasetype
  from columns join pg_type t on t.oid = type and t.typtype = 'd')
select quote_ident(alias), quote_ident(attname)
from columns join pg_type t on t.oid = type
where t.oid = 'timestamptz'::regtype or t.typcategory in ('N', 'T', 'B')
