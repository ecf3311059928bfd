-- The tables of a schema that Citus has distributed by a hash.
select c.relname::text
from pg_dist_partition d
join pg_class c on c.oid = d.logicalrelid
join pg_namespace n on n.oid = c.relnamespace
where n.nspname = {schema} and d.partmethod = 'h'
