-- Ends the newest version of each key that is not from this load. The load's own rows came with the
-- right end date.
update {table} s set ledts = {ldts}
from (select distinct {hk}, ldts, seq from {newest} newest) newest
where s.{hk} = newest.{hk} and s.ldts = newest.ldts and s.seq = newest.seq and s.ledts = {open}
