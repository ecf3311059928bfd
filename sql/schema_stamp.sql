-- A text that changes whenever a table, a column, an index, a view or a recorded shape of the vault does. The `xmin` of a
-- row is the transaction that wrote it last.
with relations as (select oid, xmin, relkind from pg_class where relnamespace = current_schema()::regnamespace)
select concat_ws(' ', count(*), sum(written_by::text::bigint))
from (
  select xmin from relations
  union all
  select a.xmin from relations r, lateral (select xmin from pg_attribute where attrelid = r.oid and attnum > 0 offset 0) a
  where r.relkind in ('r', 'p')
  union all
  select xmin from pg_depend where refclassid = 'pg_namespace'::regclass and refobjid = current_schema()::regnamespace
  union all
  select xmin from vault_elements
  union all
  select xmin from vault_sources
) parts (written_by)
