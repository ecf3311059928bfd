-- Every version of a satellite or reference, deletions too, with the instant at which it ended.
--
--   leading  the hash keys, the business key and the technical columns
--   payload  , s.name as name, s.city as city
--   stored   the table's columns, without `counter` and `ledts`
--   joins    left join hub_customer p on p.customer_hk = s.customer_hk
--   ledts    with `end_date: true` the stored column, and otherwise `ended.ledts` or the open end
--   ended    without end dates, the join of ended_versions.sql
-- The payload comes last, because a view can only be replaced by one that adds columns at its end.
select {leading}, s.ledts, s.ledts = {open} and not s.deleted as is_current{payload}
-- Load 0 is the ghost row.
from (select {stored}, {ledts} as ledts from {table} s{ended} where s.load_id <> 0) s{joins}
