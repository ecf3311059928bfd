-- Format 1 may hold values that are too long for a B-tree. A hash index takes any.
do $body$ begin
  {create};
exception when program_limit_exceeded then
  create index {name} on {table} using hash ({first_column});
end $body$
