insert into retries (retry_id, load_id, source, position, inputs, skipped_at)
select
  (select coalesce(max(retry_id), 0) + 1 from retries),
  {load},
  {source},
  (select max(position) from loads),
  {inputs},
  clock_timestamp()
