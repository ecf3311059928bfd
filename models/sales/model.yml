# A shop's till sends all of its sales every night, and its CRM all of its customers. Neither says what has changed.
#
#   2 March: receipt 1001's price is corrected, receipt 1003 is deleted, receipt 1004 moves to another customer,
#            and Ada moves to Leeds.
#   3 March: the price of receipt 1001 changes back, and Ada moves back to York.

sources:
  pos:
    files: data/pos_{ldts}.csv
    delivery: snapshot
    columns:
      receipt_no: integer
      customer_no: text
      product_no: text
      sold_at: { type: timestamp, header: Sale time }
      quantity: integer
      price: numeric(12,2)
  crm:
    files: data/crm_{ldts}.csv
    delivery: snapshot
    columns: { customer_no: text, name: text, city: text, referrer_no: text }

hubs:
  customer: { key: [customer_no] }
  product: { key: [product_no] }

links:
  # A row that a snapshot lacks gets a counter record, so sum(counter * price) is right at every past instant.
  sale:
    kind: counter
    from: pos
    hubs: [customer, product]
    key: [receipt_no]
    columns: [sold_at, quantity, price]
    measures: { revenue: quantity * price }
  referral:
    hubs:
      - customer
      - { hub: customer, as: referrer, key: [referrer_no], optional: true }

satellites:
  customer_details:
    of: customer
    from: crm
    columns: [name, city]
    end_date: true
  # With no columns, it says when the link holds.
  referral_status: { of: referral, from: crm, driving_key: [customer] }

dimensions:
  customer:
    from: customer_details
    type1: [name]
    type2: [city]
    unknown_member: true

summaries:
  # Its totals are kept up with each load, and `balance` reads them in place of the link.
  revenue: { of: sale, by: [product, month(sold_at)] }
