(select s.{hk} as link, {alias}.{from} as entry, {alias}.{to} as exit, {counter} as counter, s.ldts, s.load_id
 from {rows} s{join})
