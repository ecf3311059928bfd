-- For diff.sql: what came and went in a satellite or reference between two states.
--
-- A new version does not say what it replaced, so both states are read. The rows in force at the
-- earlier one count -1, and those at the later one count 1. A deleted key has no row in force.
select {stored_columns}, s."its counter", 0 as "its baseline", true as "is asked"
from (
  select s.*, state.counter as "its counter",
    -- The rows of a multi-active set share their rank.
    rank() over (partition by s.{hk}, state.counter order by s.ldts desc, s.seq desc) as "its newness"
  from {table} s, unnest(array[-1, 1]) state (counter)
  where case when state.counter = 1 then {later} else {earlier} end
    -- Only a key that got a row in between can differ, so all others are left out.
    and s.{hk} in (select s.{hk} from {table} s where {written_between})
) s
where s."its newness" = 1 and not s.deleted
