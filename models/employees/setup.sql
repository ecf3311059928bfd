create table public.employee (employee_no integer primary key, name text, manager_no integer, salary numeric(9,2));
insert into public.employee
select 100 + n, 'Employee ' || n, case when n <> 2 then 102 end, 650 + 150 * n from generate_series(1, 14) n;
