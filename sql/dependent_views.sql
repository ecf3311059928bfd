-- The users' views that stand in the way of a migration, and the statements that make them again with
-- their owners, grants and comments. Rawvault's own views are listed too, for their grants and comments.
--
-- A view is in the way if it uses one of the dropped views or functions, a column whose type changes,
-- a table that is made anew, or another such view. Those that use others come after them.
with recursive dropped_views as (
  select oid from pg_class where relnamespace = current_schema()::regnamespace and relname = any({views})
),
changed (class, oid, column_number) as (
  select 'pg_class'::regclass, oid, null::int from dropped_views
  union all
  select 'pg_proc'::regclass, oid, null from pg_proc
  where pronamespace = current_schema()::regnamespace and proname = any({views})
  union all
  select 'pg_class'::regclass, c.oid, a.attnum
  from unnest({tables}, {columns}) wanted (table_name, column_name)
  join pg_class c on c.relnamespace = current_schema()::regnamespace and c.relname = wanted.table_name
  left join pg_attribute a on a.attrelid = c.oid and a.attname = wanted.column_name
),
affected (class, oid, column_number, depth) as (
  select class, oid, column_number, 0 from changed
  union
  select 'pg_class'::regclass, r.ev_class, null, affected.depth + 1
  from affected
  join pg_depend d on d.refclassid = affected.class and d.refobjid = affected.oid
    and d.classid = 'pg_rewrite'::regclass and d.refobjsubid = coalesce(affected.column_number, d.refobjsubid)
  join pg_rewrite r on r.oid = d.objid and r.ev_class <> affected.oid
  -- Views can be made to use each other in a circle.
  where affected.depth < 100
),
views as (
  select c.oid, c.relowner, c.relnamespace, c.relacl, c.reloptions, c.relispopulated, c.relhastriggers,
    max(affected.depth) as depth, c.oid in (select oid from dropped_views) as is_of_vault,
    format('%s.%I', c.relnamespace::regnamespace, c.relname) as name,
    case c.relkind when 'm' then 'materialized view' else 'view' end as kind
  from affected join pg_class c on c.oid = affected.oid and affected.class = 'pg_class'::regclass
  where c.relkind in ('v', 'm')
  group by c.oid, c.relname, c.relnamespace, c.relkind, c.relowner, c.relacl, c.reloptions, c.relispopulated, c.relhastriggers
)
select v.name,
  -- Why it cannot be made again.
  case
    when v.is_of_vault then null
    when v.kind = 'materialized view' and v.relispopulated then 'its stored rows would be lost'
    when v.relhastriggers
      or exists (select from pg_rewrite where ev_class = v.oid and rulename <> '_RETURN')
      or exists (select from pg_attrdef where adrelid = v.oid)
      then 'its triggers, rules or defaults would be lost'
    when not (pg_has_role(v.relowner, 'usage') and has_schema_privilege(v.relnamespace, 'create'))
      then 'only a role that owns it and may create in its schema can do that'
  end,
  case when not v.is_of_vault then format('drop %s %s', v.kind, v.name) end,
  concat_ws(E';\n',
    case when not v.is_of_vault then concat(
      format('create %s %s ', v.kind, v.name), 'with (' || array_to_string(v.reloptions, ', ') || ') ',
      E'as\n', rtrim(pg_get_viewdef(v.oid), ';'), case when not v.relispopulated then ' with no data' end,
      format(E';\nalter %s %s owner to %s', v.kind, v.name, v.relowner::regrole)) end,
    -- Default privileges must not give back a right that was revoked.
    format('do %L', format($body$declare grantee text; begin
      for grantee in
        select distinct case g.grantee when 0 then 'public' else g.grantee::regrole::text end
        from pg_class c, aclexplode(c.relacl) g where c.oid = to_regclass(%1$L) and g.grantee <> c.relowner
      loop execute concat('revoke all on ', %1$L, ' from ', grantee); end loop; end$body$, v.name)),
    (select string_agg(pg_get_indexdef(indexrelid), E';\n') from pg_index where indrelid = v.oid),
    (select string_agg(
        format('grant %s %s on %s to %s %s', g.privilege_type, '(' || quote_ident(rights.attname) || ')', v.name,
          case g.grantee when 0 then 'public' else g.grantee::regrole::text end,
          case when g.is_grantable then 'with grant option' end), E';\n')
      from (select null::name, v.relacl union all select attname, attacl from pg_attribute where attrelid = v.oid)
        rights (attname, acl), aclexplode(rights.acl) g
      where g.grantee <> v.relowner),
    (select string_agg(case when a.attname is null
          then format('comment on %s %s is %L', v.kind, v.name, d.description)
          else format('comment on column %s.%I is %L', v.name, a.attname, d.description) end, E';\n')
      from pg_description d left join pg_attribute a on a.attrelid = d.objoid and a.attnum = d.objsubid
      where d.classoid = 'pg_class'::regclass and d.objoid = v.oid and (d.objsubid = 0 or not v.is_of_vault)))
from views v
order by v.is_of_vault desc, v.depth, v.name
