# A type 2 dimension from a table: a new salary adds a row, and a new manager is overwritten.
#
#   rawvault sql "$(cat setup.sql)" && rawvault run
#   rawvault sql 'update public.employee set salary = 3000 where employee_no = 101' && rawvault run
#   rawvault sql 'update public.employee set manager_no = 103 where employee_no = 101' && rawvault run
#   rawvault sql 'select * from dim_employee order by employee_no, version'

sources:
  hr:
    query: select employee_no, name, manager_no, salary from public.employee
    delivery: snapshot
    columns:
      employee_no: integer
      name: text
      manager_no: integer
      salary: numeric(9,2)

hubs:
  employee: { key: [employee_no] }

satellites:
  employee_details: { of: employee, from: hr, columns: [name, manager_no, salary] }

dimensions:
  employee:
    from: employee_details
    type1: [name, manager_no]
    type2: [salary]
    open_end: 2999-01-01
    names: { valid_from: starts_at, valid_to: ends_at, is_current: current_flag }
