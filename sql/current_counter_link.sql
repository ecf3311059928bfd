-- The rows in force of a counter link: each row whose counter records do not cancel out. This is
-- the query of its view `_current` and of its function `_as_of`. current_link.sql explains the
-- slots, and `newer` is to `n` what `held` is to `s`.
--
-- Most keys have one record, which is their balance. So only the keys with several are added up, key by key.
-- A GROUP BY of the whole table would keep a filter from using an index.
select {columns}
-- `counter` is how often the row occurs, so sums over the view are the source's sums.
from (select {stored}, coalesce(several.counter, s.counter) as counter
 from {table} s
 left join (
   select s.{hk}, s.ldts, balance.counter
   from {table} s,
   -- Only a key's newest record gets a balance.
   lateral (select sum(n.counter) as counter from {table} n
            where n.{hk} = s.{hk} and {newer}
              and s.ldts = (select max(n.ldts) from {table} n where n.{hk} = s.{hk} and {newer})) balance
   where {held} and balance.counter is not null
     -- This says `older.ldts < s.ldts`, in a form that the planner expects to be rare.
     and exists (select from {table} older where older.{hk} = s.{hk} and nullif(older.ldts < s.ldts, true) is null)
 ) several on several.{hk} = s.{hk}
 -- A key's records all have the same values. The newest gives the load date and record source.
 -- The planner expects half of all rows to pass a CASE, and next to none to pass the same with OR.
 where {held} and case when several.{hk} is null then true else several.ldts = s.ldts and several.counter <> 0 end) s{joins}
