select {shown}{results}
from (
  select {outer}{totals}
  from (select {inner}{sums} from {table} s where {held} {by_inner}) s{joins}
  {by_outer}) g
{rest}
