-- A delivery that was skipped because it repeats a load. `position` is the ledger's newest at that
-- time.
create table retries (
  retry_id bigint primary key,
  load_id bigint not null,
  source text not null,
  position bigint not null,
  inputs jsonb not null,
  skipped_at timestamptz not null);
-- These two have no primary key, and a published table without a replica identity refuses DELETE.
alter table refusals replica identity full;
alter table quarantine replica identity full;
-- `retries` gets the grants and the owner of `loads`, whichever role migrates.
do $body$
declare
  loads_owner oid := (select relowner from pg_class where oid = 'loads'::regclass);
  granted record;
begin
  if loads_owner <> (select relowner from pg_class where oid = 'retries'::regclass) then
    execute format('alter table retries owner to %s', loads_owner::regrole);
  end if;
  for granted in
    select a.* from pg_class c, aclexplode(c.relacl) a
    where c.oid = 'loads'::regclass and a.grantee <> loads_owner
  loop
    execute format('grant %s on retries to %s %s',
      granted.privilege_type,
      case when granted.grantee = 0 then 'public' else granted.grantee::regrole::text end,
      case when granted.is_grantable then 'with grant option' end);
  end loop;
end $body$;
update vault_format set version = 2
