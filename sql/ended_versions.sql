-- For history_view.sql: each version that has a later one, with the start of the next.
--
-- One join finds those versions, and only they are then looked up one by one. A look-up for every row
-- would take twice as long. Of a multi-active set, only the first member counts here.

left join (
  select s.{hk}, s.ldts, s.seq, next.ldts as ledts
  from {table} s,
  lateral (select min(n.ldts) as ldts from {table} n
           where n.{hk} = s.{hk} and (n.ldts, n.seq) > (s.ldts, s.seq)) next
  where {is_first_member} and exists (
    -- This says that `n` is later, in a form that the planner expects to be rare.
    select from {table} n where n.{hk} = s.{hk} and nullif((n.ldts, n.seq) > (s.ldts, s.seq), true) is null)
) ended on ended.{hk} = s.{hk} and ended.ldts = s.ldts and ended.seq = s.seq
