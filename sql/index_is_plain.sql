-- Whether dropping an index and making it again loses nothing that an administrator has set.
select (x.reloptions is null or x.reloptions = array['autosummarize=on'])
  and x.reltablespace = 0 and not i.indisclustered
  and obj_description(x.oid, 'pg_class') is null
from pg_class x join pg_index i on i.indexrelid = x.oid
where x.oid = {index}
