create or replace view {history} as
select {columns}
from (select {own}, {ledts} as ledts from {table} s where s.load_id <> 0) s{joins}
