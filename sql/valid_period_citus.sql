-- valid_period.sql for Citus, which cannot look a key's periods up from its parent's shard.
select {columns}
from (select distinct on ({hk}) * from {rows} s where {start} <= {day} order by {hk}, {start} desc) s{joins}
where {has_not_ended}
