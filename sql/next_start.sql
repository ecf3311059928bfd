coalesce((select min(n.ldts) from {table} n where n.{hk} = s.{hk} and (n.ldts, n.seq) > (s.ldts, s.seq)), {open})
