-- For `rawvault verify`: the keys of a counter link that were countered more often than added.
-- The running sum is checked after every load date, because a later record could hide the fault.
select s.{hk}
from (select {hk}, sum(counter) over (partition by {hk} order by ldts) as balance from {table}) s
where s.balance < 0
