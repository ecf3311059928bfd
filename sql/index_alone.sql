-- The rows come sorted, so parallel workers would only take the cores that the other tables need.
select set_config('max_parallel_maintenance_workers', '0', true)
from pg_settings where name = 'max_parallel_maintenance_workers' and source = 'default'
