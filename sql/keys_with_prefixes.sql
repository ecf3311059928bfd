-- The hash keys that lie in any of some narrow ranges. Each range is one look into the index.
select found.{hk}
from unnest({least}, {greatest}) bounds (least, greatest),
lateral (select distinct s.{hk} from {table} s where s.{hk} between bounds.least and bounds.greatest) found
