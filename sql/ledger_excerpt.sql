-- Where the excerpt of a source's ledger starts, and what it must know of the entries before that. It
-- gives no row if there are none. Each step is a look-up in an index.
with recursive names as (select unnest({names}) as name),
start as (
  select max(newest.ldts) as ldts from names, lateral (
    select l.ldts from loads l where l.source = name and l.ldts < {since} and {stands}
    order by l.ldts desc limit 1) newest),
-- `offset 0` keeps the planner from walking through the ledger by position.
first_entry as (
  select min(position) as position from (
    select l.position from names, loads l where l.source = name and l.ldts >= (select ldts from start) offset 0) later),
-- One load for each way of spelling. The index goes from each to the next.
spellings (name, digest, habits) as (
  select name, '', null::jsonb from names
  union all
  select s.name, next.digest, next.habits from spellings s, lateral (
    select md5(l.habits::text) as digest, l.habits from loads l
    where l.source = s.name and l.action = 'load' and md5(l.habits::text) > s.digest
      and not exists (select from loads u where u.undoes = l.load_id)
    order by md5(l.habits::text) limit 1) next),
oldest as (
  select min(by_position.position) as position, min(by_position.encoding) as encoding, min(by_date.ldts) as ldts
  from names,
    lateral (select l.position, l.encoding from loads l where l.source = name order by l.position limit 1) by_position,
    lateral (select l.ldts from loads l where l.source = name and {stands} order by l.ldts limit 1) by_date)
select start.ldts as start_date, first_entry.position as start_position, oldest.ldts as oldest_date,
  (select coalesce(jsonb_agg(habits), '[]') from spellings where habits is not null)::text as habits,
  (select max(reset.ldts) from names, lateral (
    select l.ldts from loads l where l.source = name and l.reach ? 'as_snapshot' and l.ldts < start.ldts and {stands}
    order by l.ldts desc limit 1) reset) as last_reset,
  -- Loads from before format 3 have spelled some keys otherwise.
  oldest.encoding < 3 as has_old_keys
from start, first_entry, oldest
where oldest.position < first_entry.position
