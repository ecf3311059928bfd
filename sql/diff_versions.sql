select {columns}, -1 as counter from {old} s where s.{hk} in (select s.{hk} from {table} s where {between})
union all
select {columns}, 1 from {new} s where s.{hk} in (select s.{hk} from {table} s where {between})
