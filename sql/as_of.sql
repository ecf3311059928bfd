-- `select * from sat_customer_as_of('2024-03-01')` gives what the view `_current` showed then. The
-- query is that of the view, from one of the files current_*.sql, with `s.ldts <= $1`.
create or replace function {name}({parameters}) returns setof {current}
-- The planner inlines a stable SQL function, so a filter on the result reaches the tables.
language sql stable parallel safe
-- Such a body is bound to its tables now, so it works under any caller's `search_path`.
begin atomic
{query};
end
