insert into surrogate_keys (table_name, highest) select {name}, {highest}
on conflict (table_name) do update set highest = greatest(surrogate_keys.highest, excluded.highest)
