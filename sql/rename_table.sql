-- The control tables follow a table's new name. The ledger cannot change, so it is read through
-- `renamed_tables`.
with shape as (update vault_elements set name = {to} where name = {from}),
  old_rows as (update restated_rows set table_name = {to} where table_name = {from}),
  positions as (update positions set table_name = {to} where table_name = {from}),
  surrogate_keys as (update surrogate_keys set table_name = {to} where table_name = {from}),
  given as (update given_batches set name = {to} where name = {from}),
  gaps as (update incomplete_tables set table_name = {to} where table_name = {from})
insert into renamed_tables (number, from_name, to_name, position)
select coalesce(max(number), 0) + 1, {from}, {to}, (select coalesce(max(position), 0) from loads)
from renamed_tables
