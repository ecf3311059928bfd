-- Whether another session of this database has a snapshot now. Any role may see these columns.
select exists (
    select from pg_stat_activity
    -- Autovacuum has no user.
    where datname = current_database() and pid <> pg_backend_pid() and backend_xmin is not null and usesysid is not null)
  -- The readers on a standby cannot be seen from here.
  or exists (
    select from pg_stat_replication sender
    where not exists (select from pg_replication_slots where active_pid = sender.pid and slot_type = 'logical'))
