-- `rawvault diff`: the rows that one state of a table has more or less often than an earlier one.
--
-- Every row that came in between counts upwards, and every row that went counts downwards. What
-- does not cancel out is the difference. Fields are named f0, f1 and so on. The names with a space
-- cannot clash with a user's column.
--
-- With `--since-close`, a row of an open day is not asked about. It has no effect, and is shown only as
-- the other side of a line that was moved into or out of the closed days.

-- It is materialized so that, on Citus, the windows below work on one finished list of rows.
with differing as materialized (
  -- Only the rows that differ are joined to their parent and hubs, for the business keys.
  -- The number of rows and each sum have their effect, counter * amount, as e0, e1 and so on.
  select s."its counter" as counter, s."its baseline" as baseline, s."is asked" as is_asked, {effects}{fields}
  from (
    -- A row that came and went again, or went and came back, is no difference.
    select {stored_columns}, s."its baseline", s."is asked", sum(s."its counter") as "its counter"
    from (
      -- For a hub or link, the records written in between, with their counters: diff_records.sql.
      -- For a satellite or reference, the earlier versions with -1 and the later ones with 1:
      -- diff_versions.sql.
      {counted_rows}
    ) s
    group by {stored_columns}, s."its baseline", s."is asked"
    having sum(s."its counter") <> 0
  ) s{joins}
  where {conditions}
)
select
  counter,
  is_paired,
  {shown_fields},
  -- Each effect, over both rows of a pair. Then, if they are wanted, the row's own amounts a0, a1 and so on.
  {net_effects}
from (
  -- A removed and an added row are one change if they agree on the matched fields, stand equally
  -- often, and no third row agrees with them. With a third, any pairing would be a guess.
  select c.*, {may_pair} and case count(*) filter (where is_asked) over alike
      when 2 then is_asked and sum(counter) filter (where is_asked) over alike = 0
      -- A single asked row may pair with a row of another day that differs from the same baseline.
      when 1 then bool_or(is_asked) over moved and count(*) over moved = 2 and sum(counter) over moved = 0
      else false
    end as is_paired
  from differing c
  window alike as (partition by {matched}), moved as (partition by {matched}, baseline)
) c
where is_asked or is_paired
window alike as (partition by {matched})
-- By the matched fields, the counter and the other fields. So the two rows of a pair stand
-- together, with the removed one first.
order by {order}
