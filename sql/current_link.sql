-- The rows in force of a hub, or of a standard or transactional link. Nothing is ever deleted
-- there, so they are all that have arrived. This is the query of a link's view `_current` and of
-- its function `_as_of`.
--
--   columns  s.sale_hk as sale_hk, s.product_hk as product_hk, h0.product_no as product_no, …
--   stored   the table's columns, without `counter` and `ledts`
--   joins    left join hub_product h0 on h0.product_hk = s.product_hk, and so on for each hub
--   held     `true` in the view, and `s.ldts <= $1` in the function
select {columns}
-- Load 0 is the ghost row.
from (select {stored} from {table} s where s.load_id <> 0 and {held}) s{joins}
