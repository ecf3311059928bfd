-- For `rawvault verify`: the rows that name a key which their hub or link lacks.
-- The vault has no foreign keys that would prevent them. Load 0 is the ghost row.
select s.*
from {table} s
where s.load_id <> 0
  and not exists (select from {parent_keys} p where p.{parent_hk} = s.{column})
