select t.name, a.attname::text, pg_catalog.format_type(a.atttypid, a.atttypmod)
from (select name from vault_elements union all select 'loads') t
join pg_catalog.pg_attribute a on a.attrelid = to_regclass(quote_ident(t.name))
where a.attnum > 0 and not a.attisdropped
order by t.name, a.attnum
