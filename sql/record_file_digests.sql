insert into file_digests (source, file, record)
select distinct on (record ->> 'file') {source}, record ->> 'file', record
from jsonb_array_elements({files}) record
on conflict (source, file) do update set record = excluded.record
