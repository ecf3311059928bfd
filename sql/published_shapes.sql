select encode(sha256(convert_to(
  coalesce(string_agg(concat(name, shape::text, extract(epoch from created_at)), ' ' order by name), '')
    || (select count(*) from renamed_tables),
  'UTF8')), 'hex')
from vault_elements
