-- The rows of a bridge for one instant: every path that then led from a hub through some links.
-- Each step enters a link by one hub's key, and exits by another's.
--
-- The lines between `for each later step` and `end` are repeated, with n = 1, 2 and so on.
--
--   in_force   the link's rows at the instant, or else its effectivity satellite's: current_*.sql
--   link_join  with such a satellite, `join link_sale p on p.sale_hk = s.sale_hk`
--   link       the alias that has the link's columns: `p` with that join, and otherwise `s`
--   counter    `s.counter` in a counter link, and otherwise 1
select s0.entry, {at}, s0.link, s0.exit,
  -- for each later step
  s{n}.link, s{n}.exit,
  -- end
  -- A row that occurs twice doubles every path through it.
  (s0.counter
    -- for each later step
    * s{n}.counter
    -- end
  )::bigint,
  -- The lineage is that of the newest row used, so a rebuild gives the very same rows.
  greatest(s0.ldts
    -- for each later step
    , s{n}.ldts
    -- end
  ),
  'SYSTEM'::text,
  greatest(s0.load_id
    -- for each later step
    , s{n}.load_id
    -- end
  )
from (
  select s.{link_hk} as link, {link}.{entry_hk} as entry, {link}.{exit_hk} as exit,
    {counter} as counter, s.ldts, s.load_id
  from {in_force} s {link_join}
) s0
-- for each later step
join (
  select s.{link_hk} as link, {link}.{entry_hk} as entry, {link}.{exit_hk} as exit,
    {counter} as counter, s.ldts, s.load_id
  from {in_force} s {link_join}
  -- Citus takes a join on anything but the distribution key only if it must compute one side
  -- first. There this is `offset 0`, which sees to that.
  {computed_first}
-- Unknown keys are not one thing, so no path leads through them.
) s{n} on s{n}.entry = s{previous}.exit and s{n}.entry <> {unknown_key}
-- end
