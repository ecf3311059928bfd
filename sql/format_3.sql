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

-- Each source that the vault has seen, with the names that it and its columns have had, and whose
-- personal values those hold.
create table vault_sources (
  first_name text primary key,
  record jsonb not null);

-- Entries up to `position` in the ledger have the table under its earlier name.
create table renamed_tables (
  number bigint primary key,
  from_name text not null,
  to_name text not null,
  position bigint not null);

-- What each table lacks of its history, in words.
create table incomplete_tables (
  table_name text primary key,
  message text not null,
  -- The journal has more for it, or old batches have contradicted it. Each migration tries to fill it.
  needs_fill boolean not null,
  -- The model or the past has changed since the message was written.
  is_outdated boolean not null);

-- The rows of a table that come from no batch of a source. Their blocks are in `journal_blocks`, with
-- `load_id` 0 and `written_by` this `number`.
create table given_batches (
  name text primary key,
  number bigint not null unique,
  header json not null);

-- For a purge: its date, and the loads that stand for all earlier ones.
alter table loads add purge jsonb;
-- For an import: its table, and the load date of its first row.
alter table loads add imported jsonb;
-- For an entry that deletes a derived source's superseded batches: how it has changed the digests of old rows.
alter table loads add forgotten jsonb;

-- For each of the source's inputs, a digest of the variables that have chosen its rows.
alter table refusals add variables jsonb not null default '[]';

-- How far each derived source has followed the tables that it reads.
create table derived_sources (
  first_name text primary key,
  progress jsonb not null);

-- Each folder or URL that the vault has been published to. An erasure names those that it has not reached.
create table lakes (place text primary key);

-- A load reads only the ledger's newest entries, and finds what else it needs by these.
create index loads_by_position on loads (source, position);
create index loads_by_date on loads (ldts);
create index loads_habits on loads (source, md5(habits::text)) where action = 'load';
create index loads_as_snapshot on loads (source, ldts) where reach ? 'as_snapshot';
create index loads_others on loads (position) where action not in ('load', 'undo');
create index loads_imports on loads (position) where imported is not null;
create index retries_by_position on retries (source, position);

-- The new tables get the owner and the grants of `loads`, whichever role migrates.
do $body$
declare
  loads_owner oid := (select relowner from pg_class where oid = 'loads'::regclass);
  new_table regclass;
  granted record;
begin
  foreach new_table in array
    array['respelled_keys', 'vault_sources', 'renamed_tables', 'incomplete_tables', 'given_batches',
      'derived_sources', 'lakes']::regclass[]
  loop
    if loads_owner <> (select relowner from pg_class where oid = new_table) then
      execute format('alter table %s owner to %s', new_table, loads_owner::regrole);
    end if;

    for granted in
      select a.* from pg_class c, aclexplode(c.relacl) a
      where c.oid = 'loads'::regclass and a.grantee <> loads_owner
    loop
      execute format('grant %s on %s to %s %s',
        granted.privilege_type,
        new_table,
        case when granted.grantee = 0 then 'public' else granted.grantee::regrole::text end,
        case when granted.is_grantable then 'with grant option' end);
    end loop;
  end loop;
end $body$;

update vault_format set version = 3
