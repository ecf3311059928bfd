create table public.price (price_list text, product_no text, unit_price numeric(10,2));
insert into public.price values
  ('summer', '501', 4.20), ('summer', '502', 11.00), ('winter', '501', 4.80), ('winter', '502', 12.50);
