-- An undo has the source and date of the load that it takes back, so the two come together.
l.source = {source} and l.ldts >= coalesce((
  select max(e.ldts) from loads e
  where e.source = {source} and e.ldts < {ldts} and e.action = 'load'
    and not exists (select from loads u where u.undoes = e.load_id)), {ldts})
