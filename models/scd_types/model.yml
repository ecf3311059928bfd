# One dimension with columns of types 0, 1, 2 and 3. Each day's file changes one thing; after `rawvault run`, see
#   rawvault sql 'select * from dim_person order by sk'

sources:
  people:
    files: data/people_{ldts}.csv
    delivery: delta
    columns:
      id: integer
      name: text
      marital_status: text
      job: text
      salary: numeric(10,2)
      commission: integer

hubs:
  person: { key: [id] }

satellites:
  person_details:
    of: person
    from: people
    columns: [name, marital_status, job, salary, commission]

dimensions:
  person:
    from: person_details
    type0: [name]
    type1: [marital_status]
    type2: [job, salary]
    type3: { commission: previous_commission }
