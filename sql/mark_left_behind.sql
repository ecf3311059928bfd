-- Only a derived table has a recipe. No model gives this one, so the table is rebuilt on its return.
update vault_elements set shape = jsonb_set(shape, array['recipe', 'left behind'], '"yes"')
where name <> all({names}) and shape -> 'recipe' ? 'from' and not shape -> 'recipe' ? 'left behind'
