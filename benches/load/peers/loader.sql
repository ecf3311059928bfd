-- The satellite model in set-based SQL, with the same keys, deletions and primary keys as rawvault.
-- It takes rawvault's shortcuts too: only the satellite is compared, parents are probed for new
-- keys alone, and a first load builds its primary keys afterwards.
--
-- psql sets :ldts, :first and :stage (the file's columns). The file is standard input.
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
  line_hk bytea, order_hk bytea, customer_hk bytea, product_hk bytea,
  ldts timestamptz, rsrc text, line_no integer);
create table sat_line (
  line_hk bytea, ldts timestamptz, rsrc text, hashdiff bytea, deleted boolean,
  sold_at timestamp, price numeric(12,2), quantity integer,
  status text, ship_mode text, comment text);
\endif

create view hashed as
select
  sha256(textsend(order_no || '|' || customer_no || '|' || product_no || '|' || line_no))
    as line_hk,
  sha256(textsend(row(sold_at, price, quantity, status, ship_mode, comment)::text)) as hashdiff,
  *
from stage;

\if :first
create view new_keys as select * from hashed;

insert into sat_line
select line_hk, :'ldts', 'pos', hashdiff, false,
  sold_at, price, quantity, status, ship_mode, comment
from hashed;
\else
analyze stage (order_no);

-- The lines that are new, changed or gone. `offset 0` keeps each hash from being computed twice.
create unlogged table changed as
select new.*, stored.line_hk as stored_hk, stored.ldts as stored_ldts
from (select * from hashed offset 0) new
full join (
  select distinct on (line_hk) line_hk, ldts, hashdiff, deleted
  from sat_line
  order by line_hk, ldts desc
) stored on stored.line_hk = new.line_hk
where case
  when new.line_hk is null then not stored.deleted
  else stored.deleted or stored.hashdiff is distinct from new.hashdiff
end;
analyze changed;

create view new_keys as select * from changed where stored_hk is null;

-- A deletion repeats the last values of its line.
insert into sat_line
select line_hk, :'ldts'::timestamptz, 'pos', hashdiff, false,
  sold_at, price, quantity, status, ship_mode, comment
from changed
where line_hk is not null
union all
select old.line_hk, :'ldts', 'pos', old.hashdiff, true,
  old.sold_at, old.price, old.quantity, old.status, old.ship_mode, old.comment
from changed
join sat_line old on (old.line_hk, old.ldts) = (changed.stored_hk, changed.stored_ldts)
where changed.line_hk is null;
\endif

insert into link_line
select line_hk, sha256(textsend(order_no)), sha256(textsend(customer_no)),
  sha256(textsend(product_no)), :'ldts', 'pos', line_no
from new_keys;

insert into hub_order
select sha256(textsend(order_no)), :'ldts', 'pos', order_no
from new_keys group by order_no on conflict do nothing;

insert into hub_customer
select sha256(textsend(customer_no)), :'ldts', 'pos', customer_no
from new_keys group by customer_no on conflict do nothing;

insert into hub_product
select sha256(textsend(product_no)), :'ldts', 'pos', product_no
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
