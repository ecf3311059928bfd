-- For since_close.sql: each row that a link has more or less often than at one baseline, whatever was restated.
select {columns}, sum(s."its counter") as "its counter", {baseline} as "its baseline", coalesce({is_closed}, false) as "is asked"
from (
  select {columns}, {counter} as "its counter" from ({seen}) s
  union all
  select {columns}, -{counter} from ({then}) s
) s
where {is_wanted}
  -- No other key can differ, and adding them all up would take ten times as long.
  and {key} in (select * from {changed_keys} changed)
group by {columns}
having sum(s."its counter") <> 0
