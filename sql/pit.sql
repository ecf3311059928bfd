-- A hub row has the date of the first load that brought the key, and a late source may know it earlier.
select p.{hk}, {at},{pointers}
  greatest(case when p.ldts <= {at} then p.ldts end{dates}), 'SYSTEM'::text,
  greatest(case when p.ldts <= {at} then p.load_id end{loads})
from {table} p{joins}
where p.load_id <> 0 and (p.ldts <= {at}{seen})
