-- A raw table as it was right after an earlier entry of the ledger, for `--known-at`.
--
--   loads         the loads that had fed the table by then
--   restatements  the entries that have restated it since, oldest first

-- Citus joins a table of the coordinator to a distributed one only once it is materialized.
with restated_rows as materialized (
  select restated_by, hk, ldts, old_row from restated_rows
  where restated_by = any({restatements}) and table_name = {name}
)
-- The rows that no restatement has touched since.
select {columns} from {table} s
where s.load_id = any({loads})
  and not exists (select from restated_rows r where r.hk = {key} and r.ldts = s.ldts)
union all
-- For each other key and load date, the rows that the first of those restatements found there.
select {old_columns}
from (
  select {old_row} as old_row,
    rank() over (partition by r.hk, r.ldts order by array_position({restatements}, r.restated_by))
  from restated_rows r
) r, jsonb_populate_record(null::{table}, r.old_row) s
where r.rank = 1 and s.load_id = any({loads})
