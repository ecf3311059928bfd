select max(l.ldts) from loads l
where l.source = {source} and l.ldts < {ldts} and l.action = 'load'
  and not exists (select from loads u where u.undoes = l.load_id)
