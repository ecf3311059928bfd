-- A satellite or reference as if it were a counter link, so that both are summed alike. Each version
-- counts 1 from its load date on, and is countered when the key's next version or deletion comes.
(select {columns}, record.ldts, record.counter as "its counter"
 from {table} s,
   lateral (values (s.ldts, 1), ({next_start}, -1)) record (ldts, counter)
 -- Load 0 is the ghost row.
 where not s.deleted and s.load_id <> 0 and record.ldts < {open})
