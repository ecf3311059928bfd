-- Each source's columns, as its tables and its batches show them.
{of_format_1}
union
select l.source, c ->> 'name', c ->> 'type'
from loads l join journal j using (load_id), json_array_elements(j.header -> 'columns') c
order by 1, 2, 3
