-- For since_close.sql: a hub, with the keys that it had at earlier entries and has lost since.
{table} as (
  select * from {table}
  union all
  select distinct on (s.{hk}) s.*
  from ({old_rows}) s
  left join {todays_rows} h on h.{hk} = s.{hk}
  where h.{hk} is null
)
