-- The tables that this transaction has read, and that were replaced after its snapshot was taken.
--
-- A query finds its tables in the current catalog, but reads their rows in the snapshot. Where the
-- two disagree, it may have seen an empty table. Below, catalog tables are read in the snapshot,
-- and the functions give the current state.
with used as materialized (
  select relation from pg_locks where locktype = 'relation' and pid = pg_backend_pid()),
-- What a view or a parent table consists of, each with the transaction that has changed it, if any.
parts as (
  select ev_class as relation, xmax as changed_by from pg_rewrite where xmax <> 0
  union all
  select inhparent, xmax from pg_inherits where xmax <> 0)
select distinct used.relation::regclass::text
from used
cross join pg_identify_object_as_address('pg_class'::regclass, used.relation, 0) address
left join pg_class c on c.oid = used.relation
left join pg_namespace n on n.oid = c.relnamespace
where address.type in ('table', 'view', 'materialized view', 'foreign table') and (
  -- It was created later.
  c.oid is null
  -- It was truncated, rewritten or refreshed.
  or c.relfilenode <> 0 and c.relfilenode <> pg_relation_filenode(c.oid)
  -- It got its name later.
  or array[n.nspname::text, c.relname::text] <> address.object_names
  -- It was redefined, or lost a partition. The two ages widen a transaction's number to 64 bits.
  or exists (
    select from parts, pg_snapshot_xmax(pg_current_snapshot()) horizon
    where parts.relation = used.relation and not pg_visible_in_snapshot(
      greatest(horizon::text::bigint + age(horizon::xid) - age(changed_by), 0)::text::xid8,
      pg_current_snapshot())))
order by 1
