select concat('`', replace(c.table_name, '`', '``'), '`'), c.table_name, c.column_name,
  case
    when c.data_type in ('tinyint', 'smallint', 'mediumint', 'year') then 'integer'
    when c.data_type = 'int' then if(c.column_type like '%unsigned%', 'bigint', 'integer')
    when c.data_type = 'bigint' then if(c.column_type like '%unsigned%', 'numeric(20,0)', 'bigint')
    when c.data_type = 'bit' then if(c.numeric_precision = 1, 'boolean', 'numeric(20,0)')
    when c.data_type = 'decimal' then concat('numeric(', c.numeric_precision, ',', c.numeric_scale, ')')
    when c.data_type in ('float', 'double') then 'double'
    when c.data_type = 'date' then 'date'
    when c.data_type = 'datetime' then 'timestamp'
    when c.data_type = 'timestamp' then 'timestamptz'
    when c.data_type = 'json' then 'jsonb'
    when c.data_type = 'uuid' then 'uuid'
    when c.data_type regexp 'blob|binary|geom|point|polygon|linestring' then 'bytea'
    else 'text'
  end,
  if(c.data_type in ('date', 'datetime', 'timestamp'), '0000-00-00', null),
  concat('`', replace(c.column_name, '`', '``'), '`'),
  concat_ws(' ',
    if(right(c.collation_name, 3) = '_ci', 'ignores_case', null),
    if(find_in_set('select', c.privileges), null, 'closed'),
    -- A login that has rights to single columns is not shown the others.
    if(c.extra like '%invisible%' or exists (
      select 1 from information_schema.column_privileges p
      where p.table_schema = c.table_schema and binary p.table_name = binary c.table_name), 'listed', null))
from information_schema.columns c
join information_schema.tables t on t.table_schema = c.table_schema and binary t.table_name = binary c.table_name
where c.table_schema = database() and t.table_schema = database() and t.table_type in ('BASE TABLE', 'SYSTEM VERSIONED')
order by binary c.table_name, c.ordinal_position
