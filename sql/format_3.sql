-- From format 2 to format 3. No ledger entry changes its hash, so chain heads stay valid.

-- The columns in which a source delivers whole numbers with a scale, or cells that are wrapped for Excel.
-- Its batches of format 2 have those as they came, and lose the scale or the wrapping when they are read.
create table respelled_keys (
  source text not null,
  column_name text not null,
  respelling text not null,
  -- The ledger's position when a load was refused for this. It is NULL once the tables are in line.
  refused_after bigint,
  primary key (source, column_name, respelling));

-- The new table gets the owner and the grants of `loads`, whichever role migrates.
do $body$
declare
  loads_owner oid := (select relowner from pg_class where oid = 'loads'::regclass);
  granted record;
begin
  if loads_owner <> (select relowner from pg_class where oid = 'respelled_keys'::regclass) then
    execute format('alter table respelled_keys owner to %s', loads_owner::regrole);
  end if;

  for granted in
    select a.* from pg_class c, aclexplode(c.relacl) a
    where c.oid = 'loads'::regclass and a.grantee <> loads_owner
  loop
    execute format('grant %s on respelled_keys to %s %s',
      granted.privilege_type,
      case when granted.grantee = 0 then 'public' else granted.grantee::regrole::text end,
      case when granted.is_grantable then 'with grant option' end);
  end loop;
end $body$;

update vault_format set version = 3
