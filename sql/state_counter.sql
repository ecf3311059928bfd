-- Each row whose counters do not cancel out, as its newest record has it.
(select {columns}, balance.counter
 from {table} s
 join (select s.{hk}, max(s.ldts) as ldts, sum(s.counter) as counter
       from {table} s where {held} group by s.{hk} having sum(s.counter) <> 0) balance
   on balance.{hk} = s.{hk} and balance.ldts = s.ldts)
