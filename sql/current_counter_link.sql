-- The rows in force of a counter link: each row whose counter records do not cancel out. This is
-- the query of its view `_current` and of its function `_as_of`. current_link.sql explains the
-- slots.
select {columns}
-- `counter` is how often the row occurs, so sums over the view are the source's sums.
from (select {own}, balance.counter
 from {table} s,
 -- A balance for each record, and no GROUP BY of the whole table, so that a filter can use an index.
 lateral (select max(n.ldts) as ldts, sum(n.counter) as counter
          from {table} n where n.{hk} = s.{hk} and {newer}) balance
 -- A key's records all have the same values. The newest gives the load date and record source.
 where {held} and s.ldts = balance.ldts and balance.counter <> 0) s{joins}
