select c.relkind = 'r' and a.amname = 'heap' and not exists (select from pg_inherits where inhparent = c.oid)
from pg_class c left join pg_am a on a.oid = c.relam
where c.oid = {table}
