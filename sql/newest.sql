select distinct on (s.{hk}) {columns}
from {table} s
where {keys} and s.load_id <> {load}
order by s.{hk}, s.ldts desc{tie_break}
