-- From format 1 to format 2. No ledger entry changes its hash, so chain heads stay valid.

alter table loads
  -- Which encoding of the entry its `chain` is the hash of.
  add encoding integer not null default 1,
  add run_by text,
  add reason text,
  -- The journal's batches that the entry wrote, each with the digest of its header.
  add journal jsonb not null default '[]',
  -- The tables whose history it changed, each with the digest of its `restated_rows`.
  add restated jsonb not null default '[]',
  -- The conditions that its batch was held to.
  add checks jsonb not null default '[]',
  -- The conventions and currencies in which its batch spelled each column.
  add habits jsonb not null default jsonb_build_object(),
  -- For a close: the link, the period's last day, and its totals.
  add closing jsonb,
  -- The closed periods that it changed.
  add closed_changes jsonb not null default '[]',
  -- For an erasure: the hub, and the number of its keys.
  add erasure jsonb;

-- A delivery that was skipped because it repeats a load. `position` is the ledger's newest then.
create table retries (
  retry_id bigint primary key,
  load_id bigint not null,
  source text not null,
  position bigint not null,
  inputs jsonb not null,
  skipped_at timestamptz not null);

-- The digest of a file whose time has changed, so that it is hashed only once.
create table file_digests (
  source text not null,
  file text not null,
  record jsonb not null,
  primary key (source, file));

-- The batch of a load. `written_by` is that load, or a backfill that has read its files again.
create table journal (
  load_id bigint not null,
  written_by bigint not null,
  -- Not jsonb, because the ledger has the digest of its exact text.
  header json not null,
  primary key (load_id, written_by));
create table journal_blocks (
  load_id bigint not null,
  written_by bigint not null,
  block integer not null,
  data bytea not null,
  primary key (load_id, written_by, block));
-- The blocks are compressed already.
alter table journal_blocks alter data set storage external;

-- What a key had at a load date before an entry changed it. `old_row` is NULL if it had no row.
create table restated_rows (
  restated_by bigint not null,
  table_name text not null,
  hk bytea not null,
  ldts timestamptz not null,
  old_row jsonb);
create index restated_rows_key on restated_rows (table_name, hk);

-- The highest surrogate key that a dimension had when rows were last removed from it, and a digest of
-- which version has which.
create table surrogate_keys (
  table_name text primary key,
  highest bigint not null,
  digest bigint);

-- The highest `order_by` that a key has had in a load, where no table's row shows it. `hk` stands for
-- a group of the table, or with no `table_name` for a row of a change stream.
create table positions (
  hk bytea not null,
  source text collate "C" not null,
  table_name text collate "C" not null,
  ldts timestamptz not null,
  ordered_by text collate "C" not null,
  position bytea not null,
  -- Values that a later "as before" may need and that no table shows, in JSON. It is empty if there are none.
  carried text not null,
  primary key (hk, source, table_name, ldts));
create index positions_load on positions (source, table_name, ldts);

-- The keys whose personal values are erased, each as its hash under the secret.
create table erased_keys (
  mark bytea primary key,
  hub text not null,
  erased_by bigint not null);
-- One row, from the first erasure on.
create table erasure_secret (secret bytea primary key);

-- These have no primary key, and a published table without a replica identity refuses DELETE.
alter table refusals replica identity full;
alter table quarantine replica identity full;
alter table restated_rows replica identity full;

-- The new tables get the owner and the grants of `loads`, whichever role migrates.
do $body$
declare
  loads_owner oid := (select relowner from pg_class where oid = 'loads'::regclass);
  new_table regclass;
  granted record;
begin
  foreach new_table in array
    array['retries', 'file_digests', 'journal', 'journal_blocks', 'restated_rows', 'surrogate_keys', 'positions',
      'erased_keys', 'erasure_secret']::regclass[]
  loop
    if loads_owner <> (select relowner from pg_class where oid = new_table) then
      execute format('alter table %s owner to %s', new_table, loads_owner::regrole);
    end if;

    for granted in
      select a.* from pg_class c, aclexplode(c.relacl) a
      where c.oid = 'loads'::regclass and a.grantee <> loads_owner
        -- These hold values, which a right to read the ledger does not cover.
        and (new_table <> all (array['journal_blocks', 'restated_rows', 'positions', 'erased_keys', 'erasure_secret']::regclass[])
          or a.grantee in (
            select q.grantee from pg_class t, aclexplode(t.relacl) q
            where t.oid = 'quarantine'::regclass and q.privilege_type = a.privilege_type))
    loop
      execute format('grant %s on %s to %s %s',
        granted.privilege_type,
        new_table,
        case when granted.grantee = 0 then 'public' else granted.grantee::regrole::text end,
        case when granted.is_grantable then 'with grant option' end);
    end loop;
  end loop;
end $body$;

update vault_format set version = 2
