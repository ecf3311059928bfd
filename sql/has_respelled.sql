-- Whether a standing batch has read a column as a number, and a file may have spelled it otherwise.
select exists (
  select from loads l, journal j, json_array_elements(j.header -> 'columns') c
  where l.source = any({sources}) and not exists (select from loads u where u.undoes = l.load_id)
    and j.load_id = l.load_id
    and j.written_by = (select max(written_by) from journal newest where newest.load_id = l.load_id)
    and c ->> 'name' = any({names}) and c ->> 'type' <> 'text'
    -- Format 2 did not record it. Only a query has no spelling of its own.
    and coalesce((j.header -> 'reading' -> 'respelled')::jsonb ?| {names}, l.inputs @? '$[*] ? (@.sha256 != null)'))
