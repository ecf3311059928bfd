-- The rows are in the key's order already, so parallel workers would only take the cores that other tables need.
set local max_parallel_maintenance_workers = 0;
{statement};
set local max_parallel_maintenance_workers to default
