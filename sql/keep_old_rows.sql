-- The rows go into `restated_rows` without leaving the server. Citus allows no `to_jsonb` in the `returning` of a
-- distributed table.
with s as ({rows})
insert into restated_rows (restated_by, table_name, hk, ldts, old_row)
select {entry}, {name}, {key}, s.ldts, (to_jsonb(s.*){without_end_date}){marks} from s
returning hk, ldts, old_row::text
