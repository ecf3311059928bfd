-- With the default of 64 MB, building an index of a million keys sorts on disk.
select set_config('maintenance_work_mem', '256MB', true)
from pg_settings where name = 'maintenance_work_mem' and source = 'default'
