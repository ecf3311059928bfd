-- Whether dropping the primary key and adding it again leaves the table as it was.
select exists (
  select
  from pg_constraint k
  join pg_index i on i.indexrelid = k.conindid
  join pg_class x on x.oid = k.conindid
  where k.conrelid = {table} and k.contype = 'p' and k.conname = {key}
    and not k.condeferrable and not i.indisreplident and not i.indisclustered and x.reloptions is null
    and obj_description(k.oid, 'pg_constraint') is null and obj_description(x.oid, 'pg_class') is null
    -- An index is made in `default_tablespace`, and 0 stands for the database's own.
    and x.reltablespace = coalesce((
      select t.oid from pg_tablespace t, pg_database d
      where t.spcname = current_setting('default_tablespace') and d.datname = current_database()
        and t.oid <> d.dattablespace), 0)
    -- The index's columns are also those of an INCLUDE.
    and array(select attname::text from pg_attribute where attrelid = x.oid order by attnum) = {columns}
    -- The bulk load sets defaults, and drops them afterwards.
    and not exists (select from pg_attrdef where adrelid = k.conrelid))
