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
  -- 2. Sum again, by business keys. One part of a hub's key, or a satellite's column, may join several
  --    hash keys into one group.
  select {groups}{sums_of_sums}
  from (
    -- 1. balance_part.sql. A roll-forward that names attributes has further parts for its opening, which
    --    goes by the attributes of its own instant.
    {parts}
  ) s
  {group_by_groups}
) g
-- A group is left out if all of its row counts are 0, as when its rows have all been cancelled.
where {is_shown}
-- By the groups. Text sorts by code point, so the order is the same on every server.
order by {order}
{limit}
