(select {hk}, sum(counter) over (partition by {hk} order by ldts) as balance from {table}) s
where s.balance < 0
