-- `rawvault export`: a source's rows, put together again from the tables that it feeds.
--
-- e0, e1 and so on are those tables' rows in force, with their business keys. e0 has a row for
-- each row of the source, and `times` says how often the source had it.
with {states}
select e0.times, {columns}
from e0
-- Each other table is looked up by its business key, from the columns of the tables before it.
-- Keys are compared as arrays of text: in those NULL equals NULL, and a hash join still works.
{lookups}
-- By all columns. Text sorts by code point, so the order is the same on every server.
order by {order}
