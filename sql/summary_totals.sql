-- Some of a summary's records, summed by group, as rows of the summary's table. The totals are those of load 0.
select 0::bigint as load_id, {stored_groups}{open} as ldts, false as is_reversal, {sums}
from {records} s
where {of_loads}
group by {group_by}
-- In this order, the totals are found page by page.
order by {key}
