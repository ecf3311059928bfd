-- For `rawvault verify`: the versions that do not end where the key's next version starts.
select s.{hk}
from (
  -- The rows of a multi-active set are peers, and end together. So the frame is the next group of
  -- peers, and not the next row.
  select {hk}, ledts, first_value(ldts) over (
    partition by {hk} order by ldts, seq groups between 1 following and 1 following
  ) as next_start
  from {table}
) s
-- The newest version has the open end.
where s.ledts <> coalesce(s.next_start, {open})
