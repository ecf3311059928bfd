-- The vault's own functions are named after its tables.
select p.proname::text, coalesce(pg_catalog.pg_get_function_sqlbody(p.oid), p.prosrc)
from pg_catalog.pg_proc p
join pg_catalog.pg_namespace n on n.oid = p.pronamespace
join pg_catalog.pg_language l on l.oid = p.prolang
where p.proname = any({names}::name[])
  and n.nspname not in ('pg_catalog', 'information_schema')
  and l.lanname not in ('c', 'internal')
  and not (p.proname ~ '^(link|sat|ref|summary)_.*_(as_of|valid_at)$')
  and not exists (
    select from pg_catalog.pg_depend d
    where d.classid = 'pg_catalog.pg_proc'::regclass and d.objid = p.oid and d.deptype = 'e')
order by 1, 2
