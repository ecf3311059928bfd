-- Three scripts, by which a copy takes a table's place with its owner, grants, options and comment.
with users (class, oid) as (
  select distinct classid, objid from pg_depend where refclassid = 'pg_class'::regclass and refobjid = {table}
),
views as (
  select v.oid, v.reloptions
  from users join pg_rewrite r on r.oid = users.oid and users.class = 'pg_rewrite'::regclass
  join pg_class v on v.oid = r.ev_class
)
select
  -- The views are locked too. A reader locks those first, and could otherwise end in a deadlock.
  format('lock table %s nowait', concat_ws(', ', old.oid::regclass, (select string_agg(oid::regclass::text, ', ') from views))),
  concat_ws(E';\n',
    format('alter table %s owner to %s', new.oid::regclass, old.relowner::regrole),
    format('alter table %s set (', new.oid::regclass) || array_to_string(old.reloptions, ', ') || ')',
    format('comment on table %s is %L', new.oid::regclass, obj_description(old.oid, 'pg_class')),
    -- Default privileges must not give back a right that was revoked.
    (select format('revoke all on %s from %s', new.oid::regclass, concat_ws(', ', old.relowner::regrole,
        string_agg(case grantee when 0 then 'public' else grantee::regrole::text end, ', ')))
      from aclexplode(new.relacl)),
    (select string_agg(
        format('grant %s on %s to %s %s', privilege_type, new.oid::regclass,
          case grantee when 0 then 'public' else grantee::regrole::text end,
          case when is_grantable then 'with grant option' end), E';\n')
      from aclexplode(coalesce(old.relacl, acldefault('r', old.relowner))))),
  -- Once the copy has the table's name, the same definitions bind the views and functions to it.
  concat_ws(E';\n', 'select',
    (select string_agg(
        concat(format('create or replace view %s ', oid::regclass), 'with (' || array_to_string(reloptions, ', ') || ') ',
          E'as\n', rtrim(pg_get_viewdef(oid), ';')), E';\n')
      from views),
    (select string_agg(pg_get_functiondef(oid), E';\n') from users where class = 'pg_proc'::regclass))
from pg_class old, pg_class new
where old.oid = {table} and new.oid = {copy}
