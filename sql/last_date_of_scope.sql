-- Reading the entries since an older load would cost more than its fingerprints can save.
select max(recent.ldts)
from unnest({names}) name, lateral (
  select l.ldts, l.scopes from loads l where l.source = name and l.ldts <= {until} and {stands}
  order by l.ldts desc limit 500) recent
where strpos(recent.scopes, {scope}) > 0
