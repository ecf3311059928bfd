select distinct l.ldts from loads l
where l.ldts >= {since} and {stands}
  and l.load_id <> all({left_out})
  and (l.written ?| {tables} or l.load_id in (
    -- A backfill or rebuild feeds a table under the numbers of older loads.
    select (digest ->> 'load_id')::bigint from loads b, jsonb_array_elements(b.digests) digest
    where b.action <> 'load' and digest ->> 'table' = any({tables})))
