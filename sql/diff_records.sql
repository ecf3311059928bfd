-- For diff.sql: what came and went in a hub or link between two states.
--
-- These tables only grow, so the records that were written in between are all there is to know. In
-- a counter link a record has its own counter, which is negative if a row went. Any other counts 1.
select {stored_columns}, {counter} as "its counter", {baseline} as "its baseline", {is_asked} as "is asked"
from {table} s
where {written_between}
