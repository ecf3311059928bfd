with old_rows as (delete from restated_rows where table_name = {table}),
  positions as (delete from positions where table_name = {table}),
  surrogate_keys as (delete from surrogate_keys where table_name = {table}),
  gaps as (delete from incomplete_tables where table_name = {table})
delete from vault_elements where name = {table}
