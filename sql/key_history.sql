-- `rawvault history`: one business key's rows from all tables, in time order.
--
-- t0, t1 and so on are the key's rows in each table. A link's roles have no index, so a link is
-- searched only once, and its satellites are looked up by the link keys that were found.
with {found_rows}
-- One select for each table, joined by UNION ALL. The tables have different columns, so their
-- values come as text, named v0, v1 and so on, and filled up with NULLs.
{selects}
order by ldts, load_id, table_number, seq, {values}
