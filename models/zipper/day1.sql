create table public.resident (id integer primary key, name text, city text, updated_at timestamptz);
insert into public.resident values
  (1, '林青', '北京', '2024-06-01 08:00Z'), (2, '周岚', '上海', '2024-06-01 08:00Z'),
  (3, '何远', '成都', '2024-06-01 09:00Z'), (4, '苏禾', '西安', '2024-06-01 09:00Z'),
  (5, '顾川', '杭州', '2024-06-01 10:00Z'), (6, '唐宁', '武汉', '2024-06-01 10:00Z');
