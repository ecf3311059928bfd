-- `rawvault balance`: the number of rows and some sums, for each group of a table's rows.
--
-- A counter link never updates or deletes. A row that has gone is cancelled by a copy of it with a
-- negative counter. So sum(counter * amount) over all records up to an instant is the amount as of
-- that instant. In a transactional link every counter is 1, and version_records.sql gives a
-- satellite such records. A summary has them summed already, and stands in for its link where it can.
--
-- Groups are named g0, g1 and so on, and figures m0, m1. Read it from the inside out. The examples
-- are for `balance sale --sum price --by 'customer,month(sold_at)'`.

-- 3. Amounts leave as text, so that they keep their decimals, as in 10.00. A sum of no rows is 0.
--    Last come n0, n1 and so on: the rows of all groups in which each amount is NULL.
select {shown_groups}{shown_figures}
from (
  -- 2. Sum again, by business keys: h0.customer_no as g0, s.g1, sum(s.m0), sum(s.m1).
  --    One part of a hub's key, or a satellite's column, may join several hash keys into one group.
  select {groups}{sums_of_sums}
  from (
    -- 1. Sum the table by itself, with hash keys in place of business keys. That mostly needs no
    --    join, so on Citus it is work for the shards, and only its few result rows meet the hubs:
    --      s.customer_hk, to_char(s.sold_at, 'YYYY-MM') as g1,
    --      sum(s.counter) as m0, sum(s.counter * s.price) as m1
    --    With --from, each amount has five figures, by these filters:
    --      opening   s.ldts <= FROM
    --      added     s.ldts > FROM and s.counter > 0
    --      reversed  s.ldts > FROM and s.counter < 0
    --      closing   every record
    --      net       s.ldts > FROM
    select {inner_columns}{sums}
    from {records}
    {group_by_inner_columns}
  ) s{outer_joins}
  {group_by_groups}
) g
-- A group is left out if all of its row counts are 0, as when its rows have all been cancelled.
where {is_shown}
-- By the groups. Text sorts by code point, so the order is the same on every server.
order by {order}
{limit}
