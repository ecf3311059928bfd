-- The queries of a WITH clause for `--since-close`. The last stands in for the link.
--
-- Each range of closed days has its own baseline. A row "is asked" if it differs from the baseline of
-- its own day. Any other row only serves as the other side of a line that was moved to another day.
-- The names with a space cannot clash with a user's column.
changed_rows as materialized (
  -- One since_baseline.sql for each range.
  {differences}
),
changed_lines as materialized (
  -- An erasure gives a row other hash keys. So rows cancel by their values and business keys.
  select {columns}, s."its net"::integer as "its counter", s."its baseline", s."is asked"
  from (
    select s.*,
      sum(s."its counter") over line as "its net",
      row_number() over (line order by s."its counter" desc) as "its place"
    from changed_rows s{joins}
    window line as (partition by {fields}, s."its baseline")
  ) s
  where s."its net" <> 0 and s."its place" = 1
),
{table} as (
  -- Today's records without the changes are the baselines. They are dated before any load.
  select {columns}, {counter} as "its counter", {ghost} as ldts, 0::bigint as "its baseline", true as "is asked" from ({seen}) s
  union all
  select {columns}, -s."its counter", {ghost}, 0, true from changed_lines s where s."is asked"
  union all
  -- The changes come after them.
  select {columns}, s."its counter", {after_ghost}, s."its baseline", s."is asked" from changed_lines s
)
