-- The date of a source's first standing batch that the journal stores as its difference from a superseded one.
select min(l.ldts)
from loads l
join journal j on j.load_id = l.load_id
join loads superseding on superseding.undoes = (j.header -> 'base' -> 'journal' ->> 'load_id')::bigint
where l.source = any({names}) and {stands}
