-- The rows in force of a counter link: each row whose counter records do not cancel out. This is
-- the query of its view `_current` and of its function `_as_of`. current_link.sql explains the
-- slots.
select {columns}
-- `counter` is how often the row occurs, so sums over the view are the source's sums.
from (select {own}, balance.counter
 from {table} s
 join (select s.{hk}, max(s.ldts) as ldts, sum(s.counter) as counter
       from {table} s where {held} group by s.{hk} having sum(s.counter) <> 0) balance
   -- A key's records all have the same values. The newest gives the load date and record source.
   on balance.{hk} = s.{hk} and balance.ldts = s.ldts) s{joins}
