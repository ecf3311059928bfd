-- The load's own rows came with the right end date.
update {table} s set ledts = {ldts}
where {keys} and s.ledts = {open} and s.load_id <> {load}
