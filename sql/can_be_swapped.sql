-- Whether a copy of a table can take its place with nothing lost. `sql/bulk_is_safe.sql` covers its primary key.
select pg_has_role(c.relowner, 'usage')
  and has_schema_privilege(c.relnamespace, 'create')
  and has_schema_privilege(c.relowner, c.relnamespace, 'create')
  and c.relpersistence = 'p' and c.relreplident = 'd' and not c.relrowsecurity and not c.relforcerowsecurity
  and c.reltablespace = (select reltablespace from pg_class where oid = {key})
  and not exists (select from pg_class toast where toast.oid = c.reltoastrelid and toast.reloptions is not null)
  and not exists (select from aclexplode(c.relacl) where grantor <> c.relowner)
  and not exists (
    select from pg_attribute
    where attrelid = c.oid and attnum > 0 and (attacl is not null or attoptions is not null or attstattarget >= 0))
  and not exists (select from pg_seclabel where classoid = 'pg_class'::regclass and objoid = c.oid)
  and not exists (select from pg_publication_tables where schemaname = current_schema() and tablename = c.relname)
  and not exists (select from pg_subscription_rel where srrelid = c.oid)
  -- It is no part of an extension, and no heir of another table.
  and not exists (
    select from pg_depend
    where classid = 'pg_class'::regclass and objid = c.oid and refclassid <> all (array['pg_namespace', 'pg_collation']::regclass[]))
  -- Nothing depends on it or on its row type, except its own parts and rawvault's views and functions.
  and not exists (
    select from pg_depend d
    where (d.refclassid, d.refobjid) in (('pg_class'::regclass, c.oid), ('pg_type'::regclass, c.reltype))
      and d.deptype <> 'i'
      and (d.classid, d.objid) not in (
        select 'pg_constraint'::regclass, oid from pg_constraint where conrelid = c.oid and contype in ('p', 'n')
        union all
        select 'pg_class'::regclass, oid from pg_class where relnamespace = c.relnamespace and relname = any({indexes})
        union all
        select 'pg_rewrite'::regclass, r.oid from pg_class v join pg_rewrite r on r.ev_class = v.oid
        where v.relnamespace = c.relnamespace and v.relname = any({views}) and v.relkind = 'v'
          and r.rulename = '_RETURN' and pg_has_role(v.relowner, 'usage')
        union all
        select 'pg_proc'::regclass, oid from pg_proc
        where pronamespace = c.relnamespace and proname = any({views}) and pg_has_role(proowner, 'usage')))
from pg_class c
where c.oid = {table}
