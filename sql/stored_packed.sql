-- A whole table, packed: sending a row costs the server more than reading it does.
-- Ranges of pages keep each message small, and let the client work while the server scans.
select packed.*
from generate_series(0, pg_relation_size({name}) / current_setting('block_size')::bigint, 64) page,
lateral (
  -- Rows that differ only in their hashes share one row of the result.
  select {state}, string_agg({hashdiff}, ''::bytea), string_agg({key}, ''::bytea)
  from {table} s
  where s.ctid >= format('(%s,0)', page)::tid and s.ctid < format('(%s,0)', page + 64)::tid
    and {in_time}
  group by 1, 2, 3, 4
) packed
