-- A parent's size leaves out its partitions and its heirs.
with recursive family (member) as (
  select {table}::oid
  union
  select inhrelid from pg_inherits join family on inhparent = member)
select sum(pg_relation_size(member))::bigint from family
