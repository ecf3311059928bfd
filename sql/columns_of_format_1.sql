-- Each source's columns, as far as the tables that its loads of format 1 have fed show them.
select distinct l.source, c ->> 'name', c ->> 'type'
from loads l, jsonb_object_keys(l.written) fed, vault_elements e, jsonb_array_elements(e.shape -> 'columns') c
where l.action = 'load' and coalesce(to_jsonb(l) ->> 'encoding', '1') = '1'
  and e.name = fed and e.shape -> 'recipe' = jsonb_build_object()
  and c ->> 'name' <> all (array['ldts', 'rsrc', 'load_id', 'ledts', 'seq', 'member', 'hashdiff', 'deleted', 'counter'])
  and right(c ->> 'name', 3) <> '_hk'
