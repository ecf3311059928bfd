-- The rows of a multi-active set are peers, and end together.
(select {hk}, ledts,
   first_value(ldts) over (partition by {hk} order by ldts, seq groups between 1 following and 1 following) as next
 from {table}) s
where s.ledts <> coalesce(s.next, {open})
