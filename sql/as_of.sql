-- The planner inlines this, so a filter on the result reaches the tables.
create or replace function {as_of}(timestamptz) returns setof {current}
language sql stable parallel safe
begin atomic
{rows};
end
