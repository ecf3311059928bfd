-- An anti-join on the hash key runs on the shards, and lets a filter by key use the primary key.
not s.deleted and {held} and not exists (
  select from {table} n where n.{hk} = s.{hk} and (n.ldts, n.seq) > (s.ldts, s.seq) and {newer})
