-- The zone that the source's own sessions have, unless it is UTC under any name, in summer and in
-- winter.
select reset_val from pg_settings
where name = 'TimeZone' and exists (
  select
  from generate_series(
    now() - interval '5 years', now() + interval '1 year', interval '1 month') instant
  where instant at time zone reset_val <> instant at time zone 'UTC')
