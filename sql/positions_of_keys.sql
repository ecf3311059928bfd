-- A key's positions only rise, so its newest is its highest.
select wanted.hk, newest.carried, newest.position
from unnest((select {keys})::bytea[]) wanted (hk),
  lateral (
    select position, carried from positions
    where hk = wanted.hk and {are_visible}
    order by hk desc, source desc, table_name desc, ldts desc
    limit 1) newest
