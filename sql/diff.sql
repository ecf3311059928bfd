with changed as materialized (select s.counter, {named} from {changes} s{joins})
select counter, paired, sum(counter) over (), {columns}
from (
  -- Only one removed and one added row, as often each, are surely the same thing.
  select c.*, count(*) over alike = 2 and sum(counter) over alike = 0 as paired
  from changed c window alike as (partition by {matched})) c
window alike as (partition by {matched})
order by {order}
{limit}
