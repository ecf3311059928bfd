-- A scheduled run meets the same bad file again and again. That keeps one row, with the time of the last
-- attempt, so that `status` can tell whether a delivery has succeeded since.
with repeated as (
  update refusals set refused_at = clock_timestamp()
  where source = {source} and ldts is not distinct from {ldts} and reason = {reason} and variables = {variables}
  returning 1)
insert into refusals (refused_at, source, ldts, inputs, reason, variables)
select clock_timestamp(), {source}, {ldts}, {inputs}, {reason}, {variables}
where not exists (select from repeated)
