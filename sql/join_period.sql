-- Joins each row to the period of its key that is valid on its day.
--
-- A join by a range would compare each row with all periods of its key. So a key's starts are one sorted array, in
-- which a binary search finds the number of the last period that has begun. Both joins are then by equality.

left join (select {hk}, array_agg({start} order by {start}) as starts from {rows} s group by 1) {alias}_key
  on {alias}_key.{hk} = {key}
left join (select *, row_number() over (partition by {hk} order by {start}) as "its number" from {rows} s) {alias}
  on {alias}.{hk} = {key} and {alias}."its number" = width_bucket({day}, {alias}_key.starts) and {has_not_ended}
