# A library's table of loans, as Debezium's PostgreSQL connector reports it. The events are made up, and leave out
# the members that rawvault does not read.
#
#   1 March: the connector's first snapshot has three loans.
#   2 March: loan 1 is renewed, and its note is not sent again. Loan 2 is deleted.
#   3 March: the renewal is delivered a second time, and loan 3 gets the number 30.

sources:
  loans:
    files: data/loans_{ldts}.jsonl
    format: debezium
    delivery: cdc
    operation: { of: loan }
    columns:
      loan_no: integer
      reader_no: text
      fee: numeric(8,2)
      due: date
      note: text

hubs:
  loan: { key: loan_no }
  reader: { key: reader_no }

links:
  charge: { kind: counter, from: loans, hubs: [loan, reader], columns: [fee] }

satellites:
  loan: { of: loan, from: loans, columns: [due, note] }
