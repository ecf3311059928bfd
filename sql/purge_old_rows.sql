-- For a purge: the old rows from before its date, and all reversals and deletions.
delete from restated_rows
where ldts < {before}
  or (old_row ->> 'counter' like '-%' and table_name <> all({with_counter_field}))
  or (old_row -> 'deleted' = 'true' and table_name <> all({with_deleted_field}))
returning restated_by, table_name, hk, ldts, old_row::text
