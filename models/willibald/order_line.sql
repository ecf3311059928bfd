-- Each table here stands for its rows as of the batch's date.
with delivered as (
  select distinct bestellung_id, pos_id from link_delivery
),
-- A card and its expiry date name a customer only if no other has them too.
cardholder as (
  select kreditkarte, gueltig_bis, min(kunde_id) as kunde_id
  from sat_customer
  group by kreditkarte, gueltig_bis
  having count(*) = 1
)
select
  'web shop' as channel,
  bestellung_id,
  buyer.kunde_id,
  line.produkt_id,
  head.bestelldatum as ordered_on,
  line.menge,
  line.menge * line.preis as gross,
  line.menge * line.preis * (100 - coalesce(head.rabatt, 0)) * 0.01 as revenue,
  -- An order is open while any of its lines has not been delivered.
  bool_or(delivered.pos_id is null) over whole_order as is_open,
  pos_id = min(pos_id) over whole_order as is_first_line
from link_position line
left join sat_order head using (bestellung_id)
left join link_order_customer buyer using (bestellung_id)
left join delivered using (bestellung_id, pos_id)
window whole_order as (partition by bestellung_id)

union all

select
  'roadshow',
  line.bestellung_id,
  -- A line with no customer gets the hub's unknown key, which is the challenge's dummy.
  coalesce(line.kunde_id, cardholder.kunde_id),
  line.produkt_id,
  line.kaufdatum,
  line.menge,
  line.menge * line.preis,
  -- The club gets 2% of the revenue.
  line.menge * line.preis * (100 - coalesce(line.rabatt, 0)) * 0.01 * 0.98,
  false,
  null
from link_roadshow_sale line
left join cardholder using (kreditkarte, gueltig_bis)
