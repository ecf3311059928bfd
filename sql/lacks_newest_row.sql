-- The key of the row `outer` has no newest row in this satellite that meets the condition. A standard link's views
-- use it for their effectivity satellites. It names no payload, so those satellites' columns stay free to change.
--
--   held, newer  `true` in the view, and such as `n.ldts <= $1` in the function
not exists (
  select from {satellite} {alias}
  where {alias}.{hk} = {outer}.{hk} and {held} and {condition}
    and not exists (
      select from {satellite} n
      where n.{hk} = {alias}.{hk} and (n.ldts, n.seq) > ({alias}.ldts, {alias}.seq) and {newer}))
