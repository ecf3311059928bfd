-- The rows in force of a satellite or reference: each key's newest version, unless that is a
-- deletion. This is the query of its view `_current` and of its function `_as_of`.
--
--   columns  s.customer_hk as customer_hk, p.customer_no as customer_no, s.ldts as ldts, …
--   stored   the table's columns, without `counter` and `ledts`
--   joins    left join hub_customer p on p.customer_hk = s.customer_hk
--   held     `true` in the view, and `s.ldts <= $1` in the function
--   newer    the same for `n`
select {columns}
-- Load 0 is the ghost row.
from (select {stored} from {table} s where s.load_id <> 0 and not s.deleted and {held} and not exists (
  -- This is an anti-join on the hash key, and no window function. So it runs on Citus's shards,
  -- and a filter by key can use the primary key. `seq` orders the versions of one load date. The
  -- rows of a multi-active set have the same `seq`, so all of them stay.
  select from {table} n where n.{hk} = s.{hk} and (n.ldts, n.seq) > (s.ldts, s.seq) and {newer})) s{joins}
