-- A link for `--since-close`. It has the records that it had at the close, dated before any load. After
-- them comes one record for each row that it has more or less often now, whatever was restated.
select {columns}, {counter} as counter, {ghost} as ldts from ({then}) s
union all
select {columns}, sum(s.counter)::integer, {after_ghost}
from (
  select {columns}, {counter} as counter from {table} s
  union all
  select {columns}, -{counter} from ({then}) s
) s
-- No other key can differ, and adding them all up would take ten times as long.
where {key} in (select * from {changed_keys} changed)
group by {columns}
having sum(s.counter) <> 0
