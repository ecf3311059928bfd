-- The other transactions of this database that have a snapshot now. Any role may see these columns.
select l.virtualtransaction
from pg_stat_activity a join pg_locks l on l.pid = a.pid and l.locktype = 'virtualxid' and l.granted
where a.datname = current_database() and a.pid <> pg_backend_pid() and a.backend_xmin is not null
  -- Autovacuum has no user.
  and a.usesysid is not null
