-- A scheduled run meets the same bad file again and again; once is enough.
insert into refusals (refused_at, source, ldts, inputs, reason)
select clock_timestamp(), {source}, {ldts}, {inputs}, {reason}
where not exists (
  select from refusals where source = {source} and ldts is not distinct from {ldts} and reason = {reason})
