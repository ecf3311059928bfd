-- The newest load date that had a scope. It looks back only 500 loads, because reading more of the ledger would cost more
-- than the shortcut can save.
select max(recent.ldts)
from unnest({names}) name, lateral (
  select l.ldts, l.scopes from loads l where l.source = name and l.ldts <= {until} and {stands}
  order by l.ldts desc limit 500) recent
where strpos(recent.scopes, {scope}) > 0
