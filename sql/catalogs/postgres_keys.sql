-- Primary and foreign keys. A foreign key of a partition counts for its whole table.
select format('%I.%I', n.nspname, c.relname), k.oid::text, keyed.attname::text,
  case when k.contype = 'f' then format('%I.%I', tn.nspname, t.relname) end, target.attname::text
from pg_constraint k
cross join unnest(k.conkey, k.confkey) with ordinality part (keyed, target, position)
join pg_class c on c.oid = coalesce(pg_partition_root(k.conrelid), k.conrelid)
join pg_namespace n on n.oid = c.relnamespace
join pg_attribute keyed on keyed.attrelid = k.conrelid and keyed.attnum = part.keyed
left join pg_class t on t.oid = k.confrelid
left join pg_namespace tn on tn.oid = t.relnamespace
left join pg_attribute target on target.attrelid = k.confrelid and target.attnum = part.target
where k.contype = 'f' or (k.contype = 'p' and c.oid = k.conrelid)
order by c.oid, k.conname, k.oid, part.position
