-- The newest row of each of some keys. It is read from the end of the key's part of the index, so
-- it costs the same however many rows the key has.
(select newest.*
 from unnest({keys}) wanted (hk),
 lateral (
   select * from {table} s
   where s.{hk} = wanted.hk and {condition}
   order by {newest_first}
   -- The rows of a multi-active set are ties.
   fetch first row {ties}) newest)
