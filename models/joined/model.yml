# One batch from three inputs: an Excel sheet joined to a query, and a text file appended.
#
#   rawvault sql "$(cat setup.sql)"
#   rawvault run --var week=23 --var price_list=summer
#   rawvault export orders

sources:
  orders:
    delivery: delta
    rsrc: { file: true }
    columns:
      order_no: text
      product_no: text
      quantity: integer
      unit_price: numeric(10,2)
    inputs:
      shop:
        files: "data/shop_week_${week}.xlsx"
        sheet: Orders
      prices:
        query: select product_no, unit_price from public.price where price_list = $1
        parameters: [price_list]
      phone:
        files: "data/phone_week_${week}.txt"
        headers: { quantity: Qty }
    join: { left: shop, right: prices, on: [product_no] }

hubs:
  order: { key: [order_no] }
  product: { key: [product_no] }

links:
  order_line: { kind: transactional, from: orders, hubs: [order, product], columns: [quantity, unit_price] }
