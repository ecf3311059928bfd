update {table} s set ledts = {open}
where {keys} and s.ledts <> {open}
  and not exists (select from {table} n where n.{hk} = s.{hk} and (n.ldts, n.seq) > (s.ldts, s.seq))
