# A general ledger that sends all of its postings every night. A posting has no id, so two equal
# lines are two postings. docs/month-end.md walks through it.

description: General ledger and receivables
fiscal_year_starts: 2

sources:
  gl:
    files: data/gl_{ldts}.csv
    delivery: snapshot
    totals: { column: doc, matches: TRAILER, sums: [debit, credit], rows: account }
    checks: ["sum(debit) = sum(credit)"]
    max_shrink: 20%
    columns:
      doc: text
      account: text
      posted: date
      debit: numeric(12,2)
      credit: numeric(12,2)
  chart:
    files: data/chart_{ldts}.csv
    delivery: snapshot
    columns: { account: text, name: text, class: text }
  receivables:
    files: data/receivables_{ldts}.csv
    delivery: snapshot
    columns:
      invoice: text
      customer: text
      due: date
      currency: text
      amount: numeric(12,2)

hubs:
  account: { key: account }
  customer: { key: customer }

links:
  posting:
    kind: counter
    from: gl
    hubs: [account]
    columns: [doc, posted, debit, credit]
    measures: { amount: debit - credit }
    match: [doc, account]
    period: posted
  open_item:
    kind: counter
    from: receivables
    hubs: [customer]
    key: [invoice]
    columns: [due, currency, amount]
    measures: { amount: { sum: amount, unit: currency } }

satellites:
  account: { of: account, from: chart, columns: [name, class] }
