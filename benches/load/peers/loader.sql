-- The satellite model in set-based SQL, with the same keys, deletions and primary keys as rawvault, and its shortcuts:
-- only the satellite is compared, parents are probed for new keys alone, and a first load builds its keys afterwards.
set search_path = peer;
set jit = off;
set maintenance_work_mem = '256MB';
begin;
create unlogged table stage :stage;
\copy stage from pstdin csv header

\if :first
create table hub_order (order_hk bytea, ldts timestamptz, rsrc text, order_no text);
create table hub_customer (customer_hk bytea, ldts timestamptz, rsrc text, customer_no text);
create table hub_product (product_hk bytea, ldts timestamptz, rsrc text, product_no text);
create table link_line (
  line_hk bytea, order_hk bytea, customer_hk bytea, product_hk bytea, ldts timestamptz, rsrc text, line_no integer);
create table sat_line (
  line_hk bytea, ldts timestamptz, rsrc text, hashdiff bytea, deleted boolean,
  sold_at timestamp, price numeric(12,2), quantity integer, status text, ship_mode text, comment text);
\endif

create view hashed as
select sha256(textsend(order_no || '|' || customer_no || '|' || product_no || '|' || line_no)) as line_hk,
  sha256(textsend(row(sold_at, price, quantity, status, ship_mode, comment)::text)) as hashdiff, *
from stage;

\if :first
create view new_keys as select * from hashed;
insert into sat_line
select line_hk, :'ldts', 'pos', hashdiff, false, sold_at, price, quantity, status, ship_mode, comment from hashed;
\else
analyze stage (order_no);
create unlogged table changed as
select new.*, held.line_hk as held_hk, held.ldts as held_ldts
from (select * from hashed offset 0) new
full join (select distinct on (line_hk) line_hk, ldts, hashdiff, deleted from sat_line order by line_hk, ldts desc) held
  on held.line_hk = new.line_hk
where case when new.line_hk is null then not held.deleted
  else held.deleted or held.hashdiff is distinct from new.hashdiff end;
analyze changed;
create view new_keys as select * from changed where held_hk is null;
insert into sat_line
select line_hk, :'ldts'::timestamptz, 'pos', hashdiff, false, sold_at, price, quantity, status, ship_mode, comment
from changed where line_hk is not null
union all
select s.line_hk, :'ldts', 'pos', s.hashdiff, true, s.sold_at, s.price, s.quantity, s.status, s.ship_mode, s.comment
from changed c join sat_line s on (s.line_hk, s.ldts) = (c.held_hk, c.held_ldts) where c.line_hk is null;
\endif

insert into link_line
select line_hk, sha256(textsend(order_no)), sha256(textsend(customer_no)), sha256(textsend(product_no)), :'ldts', 'pos', line_no
from new_keys;
insert into hub_order select sha256(textsend(order_no)), :'ldts', 'pos', order_no
from new_keys group by order_no on conflict do nothing;
insert into hub_customer select sha256(textsend(customer_no)), :'ldts', 'pos', customer_no
from new_keys group by customer_no on conflict do nothing;
insert into hub_product select sha256(textsend(product_no)), :'ldts', 'pos', product_no
from new_keys group by product_no on conflict do nothing;

\if :first
alter table hub_order add primary key (order_hk);
alter table hub_customer add primary key (customer_hk);
alter table hub_product add primary key (product_hk);
alter table link_line add primary key (line_hk);
alter table sat_line add primary key (line_hk, ldts);
\endif
drop table if exists stage, changed cascade;
commit;
