-- The columns of each table in a schema that this role may use. A type that the model lacks is read as its text.
with recursive base_types (declared, base, size) as (
  select oid, oid, -1 from pg_type where typtype <> 'd'
  -- A domain may stand on another.
  union all
  select t.oid, b.base, greatest(t.typtypmod, b.size) from pg_type t join base_types b on b.declared = t.typbasetype)
select format('%I.%I', n.nspname, c.relname), c.relname::text, a.attname::text,
  case base.typname
    when 'int2' then 'integer'
    when 'int4' then 'integer'
    when 'int8' then 'bigint'
    when 'float4' then 'double'
    when 'float8' then 'double'
    when 'bool' then 'boolean'
    when 'numeric' then format_type(base.oid, greatest(a.atttypmod, t.size))
    else case when base.typname in ('date', 'time', 'timestamp', 'timestamptz', 'uuid', 'jsonb', 'bytea')
      then base.typname::text else 'text' end
  end,
  null::text, quote_ident(a.attname),
  concat_ws(' ',
    case when base.typname = 'citext' or exists (
      select from pg_collation l
      where l.oid = a.attcollation and not l.collisdeterministic
        and to_jsonb(l)::text ~* 'ks-level[12]|colstrength=(primary|secondary)') then 'ignores_case' end,
    case when not has_column_privilege(c.oid, a.attnum, 'select') then 'closed' end)
from pg_class c
join pg_namespace n on n.oid = c.relnamespace
join pg_attribute a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
join base_types t on t.declared = a.atttypid
join pg_type base on base.oid = t.base
where c.relkind in ('r', 'p') and c.relpersistence <> 't'
  and n.nspname !~ '^pg_' and n.nspname <> 'information_schema'
  and has_schema_privilege(n.oid, 'usage') 
  -- The rows of a partition or an heir come with those of its parent. An heir's own columns do not.
  and exists (select from pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped and attinhcount = 0)
  -- An extension's tables and a vault's are no business data.
  and not exists (select from pg_depend where classid = 'pg_class'::regclass and objid = c.oid and deptype = 'e')
  and not exists (select from pg_class v where v.relnamespace = n.oid and v.relname = 'vault_format')
order by n.nspname, c.relname, a.attnum
