-- Each key's newest version, even if that is a deletion. End dates are not trusted.
(select * from {table} s
 where s.load_id <> 0 and {held} and not exists (
   select from {table} n where n.{hk} = s.{hk} and (n.ldts, n.seq) > (s.ldts, s.seq) and {newer}))
