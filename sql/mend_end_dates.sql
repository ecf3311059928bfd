update {table} s set ledts = {next_start}
where {keys} and s.ledts <> {next_start}
