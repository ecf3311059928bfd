-- No model gives a shape this mark, so each of these tables catches up when it returns.
update vault_elements set shape = jsonb_set(shape, array['is_left_behind'], 'true')
where name <> all({names}) and shape -> 'is_left_behind' is distinct from 'true'
