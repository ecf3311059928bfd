
left join (
  select distinct on ({hk}) {hk}, ldts, seq, deleted, load_id from {table}
  where ldts <= {at} order by {hk}, ldts desc, seq desc) s{n} on s{n}.{hk} = p.{hk}
