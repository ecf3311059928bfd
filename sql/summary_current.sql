-- The query of a summary's view `_current` and of its function `_as_of`.
--
--   columns  h2.product_no as product_no, …, sum(s.rows)::bigint as rows, sum(s.amount) as amount
--   records  the totals, or for `_as_of` each load's records
--   joins    left join hub_product h2 on h2.product_hk = s.product_hk
--   held     `true` in the view, and `s.ldts <= $1` in the function
select {columns}
from {records} s{joins}
where {held}
group by {groups}
having sum(s.rows) <> 0
