# A zipper table: each version has a start and an end day. The query takes only what has changed since the last load.
#
#   rawvault sql "$(cat day1.sql)" && rawvault load people --ldts 2024-06-02
#   rawvault sql "$(cat day2.sql)" && rawvault load people --ldts 2024-06-03
#   rawvault sql "select * from dim_resident where start_date <= '2024-06-02' and '2024-06-02' < end_date"

sources:
  people:
    query: select id, name, city from public.resident where updated_at >= $1 and updated_at < $2
    parameters: [previous_ldts, ldts]
    delivery: delta
    columns: { id: integer, name: text, city: text }

hubs:
  resident: { key: [id] }

satellites:
  resident_details: { of: resident, from: people, columns: [name, city] }

dimensions:
  resident:
    from: resident_details
    type2: [name, city]
    validity: date
    names: { valid_from: start_date, valid_to: end_date }
