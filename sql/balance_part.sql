-- For balance.sql: the sums of some records, with their groups.
({with_satellites}
 -- Then join the other tables: h0.customer_no as g0, s.g1, s.m0, s.m1.
 select {groups}{figures}
 from (
   -- First sum the table by itself, with hash keys in place of business keys. That mostly needs no
   -- join, so on Citus it is work for the shards, and only its few result rows meet the hubs:
   --   s.customer_hk, to_char(s.sold_at, 'YYYY-MM') as g1,
   --   sum(s.counter) as m0, sum(s.counter * s.price) as m1
   -- In a roll-forward, each amount has several figures, each with its own filter.
   select {inner_columns}{sums}
   from {records}
   {group_by_inner_columns}
 ) s{outer_joins})
