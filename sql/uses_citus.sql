-- Whether the vault's tables belong in shards. The extension alone does not say so.
select exists (select from pg_dist_node where groupid <> 0 and noderole = 'primary')
  -- A cluster that was drained to one node still has its rows in shards.
  or exists (
    select
    from pg_dist_partition d
    join pg_class c on c.oid = d.logicalrelid
    join pg_namespace n on n.oid = c.relnamespace
    join pg_constraint k on k.conrelid = c.oid and k.conname = 'pk_' || c.relname
    where n.nspname = {schema})
