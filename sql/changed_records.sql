-- How many records that meet a condition an entry has added to a link, or removed from it.
select (
  select count(*) from {table} s
  where {condition} and (s.load_id = {entry} or {is_restated})
) + (
  select count(*)
  from restated_rows r, jsonb_to_record({old_row}) s ({period} {period_type})
  where r.restated_by = {entry} and r.table_name = {name} and r.old_row is not null and {condition}
)
