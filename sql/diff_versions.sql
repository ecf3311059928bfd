-- For diff.sql: what came and went in a satellite or reference between two states.
--
-- A new version does not say what it replaced, so both states are read. The rows in force at the
-- earlier one count -1, and those at the later one count 1. A deleted key has no row in force.
-- Only a key that got a row in between can differ, so all others are left out of both.
select {stored_columns}, -1 as counter
from {earlier_state} s
where s.{hk} in (select s.{hk} from {table} s where {written_between})
union all
select {stored_columns}, 1 as counter
from {later_state} s
where s.{hk} in (select s.{hk} from {table} s where {written_between})
