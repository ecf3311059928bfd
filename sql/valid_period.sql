-- The query of `_valid_at`: for each key, the last period in force that has begun by a day, unless that has ended.
-- It starts from the parent, so that a call for one key and one day costs one look into the index.
select {columns}
from (
  select keys.{hk}, last_begun.*
  from {parent} keys,
  lateral (
    select {others} from {table} s
    -- Load 0 is the ghost row.
    where s.{hk} = keys.{hk} and s.{start} <= {day} and s.load_id <> 0 and not s.deleted and {held} and not exists (
      select from {table} n where n.{period_hk} = s.{period_hk} and (n.ldts, n.seq) > (s.ldts, s.seq) and {newer})
    order by s.{start} desc
    limit 1) last_begun) s{joins}
where {has_not_ended}
