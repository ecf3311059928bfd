-- What some of a link's loads add to a summary. These are the link's records, summed by load and group.
--
-- Records that add rows and records that reverse them stay apart, so that `balance --from` can show both. The
-- examples are for `by: [product, month(sold_at)]`.
select s.load_id, {stored_groups}s.ldts, s.is_reversal, {figure_names}
from (
  select load_id, ldts, is_reversal, {groups}{sums}
  from (
    -- s.product_hk, date_trunc('month', s.sold_at)::date as month_sold_at, s.counter * s.price as amount, …
    select s.load_id, s.ldts, {counter} < 0 as is_reversal, {values}{figures}
    from {link} s
    where {of_loads}
  ) s
  -- Equal numbers may be spelled in several ways, so those are grouped by their text too.
  group by {groups}{spellings}load_id, ldts, is_reversal
) s
