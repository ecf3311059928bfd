-- Format 1. A new vault goes on from here by the same upgrades as an old one.
create table vault_format (version integer primary key);
insert into vault_format values (1);
create table vault_elements (
  name text primary key,
  shape jsonb not null,
  created_at timestamptz not null default clock_timestamp());
create table loads (
  load_id bigint primary key,
  source text not null,
  ldts timestamptz not null,
  action text not null,
  undoes bigint unique,
  rsrc text not null,
  inputs jsonb not null,
  content text not null,
  reach jsonb not null,
  scopes text,
  rows_read bigint not null,
  rows_skipped bigint not null,
  rows_quarantined bigint not null,
  written jsonb not null,
  digests jsonb not null,
  started_at timestamptz not null,
  duration_ms bigint not null,
  position bigint not null unique,
  chain text not null);
create index loads_source on loads (source, ldts);
create table refusals (
  refused_at timestamptz not null,
  source text not null,
  ldts timestamptz,
  inputs text not null,
  reason text not null);
create table quarantine (
  load_id bigint not null,
  ldts timestamptz not null,
  source text not null,
  input text not null,
  line bigint not null,
  reason text not null,
  raw text not null)
