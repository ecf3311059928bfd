-- Three facts about the server. The other columns change settings for this transaction, here
-- because that saves a round trip.
select
  current_setting('server_version_num')::integer,
  current_setting('server_encoding'),
  exists (select from pg_extension where extname = 'citus'),
  -- Room to sort and to build a primary key, unless the server gives more.
  case when pg_size_bytes(current_setting('work_mem')) < 64e6
    then set_config('work_mem', '64MB', true) end,
  case when pg_size_bytes(current_setting('maintenance_work_mem')) < 256e6
    then set_config('maintenance_work_mem', '256MB', true) end,
  -- A load that has been reported must survive a crash.
  case when current_setting('synchronous_commit') = 'off'
    then set_config('synchronous_commit', 'on', true) end,
  -- Joining a link to a hub moves the hub between nodes. Citus's default would stop at this size.
  case when current_setting('citus.max_intermediate_result_size', true) = '1GB'
    then set_config('citus.max_intermediate_result_size', '-1', true) end,
  -- A killed client's statement should let go of its locks. Not every system can tell.
  case when version() ~ 'linux'
    then set_config('client_connection_check_interval', '1s', true) end
