insert into public.resident values (7, '许舟', '青岛', '2024-06-02 11:00Z');
update public.resident set city = '深圳', updated_at = '2024-06-02 15:00Z' where id = 3;
