-- The rows of a point-in-time table for one instant. For each key of a hub or link, they point to
-- the row that was then in force in each satellite.
--
-- The lines between `for each satellite` and `end` are repeated, with n = 0, 1 and so on.
select p.{hk}, {at},
  -- A key that is deleted or not yet there points at the ghost row, so readers need no outer join.
  -- for each satellite
  case when not s{n}.deleted then p.{hk} else {unknown_key} end,
  case when not s{n}.deleted then s{n}.ldts else {ghost_ldts} end,
  case when not s{n}.deleted then s{n}.seq else 0 end,
  -- end
  -- The lineage is that of the newest row used, so a rebuild gives the very same rows.
  greatest(
    -- for each satellite
    s{n}.ldts,
    -- end
    case when p.ldts <= {at} then p.ldts end),
  'SYSTEM'::text,
  greatest(
    -- for each satellite
    s{n}.load_id,
    -- end
    case when p.ldts <= {at} then p.load_id end)
from {parent} p
-- for each satellite
left join lateral (
  -- The key's newest version at the instant. One look into the index finds it, at any age.
  select ldts, seq, deleted, load_id
  from {satellite}
  where {hk} = p.{hk} and ldts <= {at}
  order by ldts desc, seq desc
  limit 1
) s{n} on true
-- end
-- Load 0 is the ghost row.
where p.load_id <> 0 and (
  p.ldts <= {at}
  -- A hub row has the date of the first load that brought the key. A source that was loaded later
  -- may have known the key earlier.
  -- for each satellite
  or s{n}.ldts is not null
  -- end
)
