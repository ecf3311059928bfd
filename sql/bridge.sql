select s0.entry, {at}, {keys}, ({counter})::bigint, greatest({dates}), 'SYSTEM'::text, greatest({loads})
from {from}
