-- As newest_of_keys.sql. Citus must see the keys in a condition, to choose shards.
(select * from (
   select s.*, rank() over (partition by s.{hk} order by {newest_first}) as newness
   from {table} s
   where {keys} and {condition}) s
 where s.newness = 1)
