insert into vault_elements (name, shape) values ({name}, {shape})
on conflict (name) do update set shape = excluded.shape
