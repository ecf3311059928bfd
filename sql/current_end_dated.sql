-- The query of `_current` for a satellite or reference with `end_date: true`. A key's newest
-- version is the one that has not ended. `_as_of` uses current_satellite.sql, which also explains
-- the slots.
select {columns}
-- Load 0 is the ghost row.
from (select {stored} from {table} s where s.load_id <> 0 and not s.deleted and s.ledts = {open}) s{joins}
