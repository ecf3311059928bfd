select concat('`', replace(table_name, '`', '``'), '`'), constraint_name, column_name,
  concat('`', replace(referenced_table_name, '`', '``'), '`'), referenced_column_name
from information_schema.key_column_usage
where table_schema = database() and (constraint_name = 'PRIMARY' or referenced_table_schema = database())
order by binary table_name, constraint_name, ordinal_position
