//! `import` gives a table the history that it had elsewhere.

mod answers;
mod following;
mod forgetting;
mod loading;
mod positions;
mod refusals;

use crate::support::{Run, World};

const MODEL: &str = "
sources:
  s: { files: 'd_{ldts}.csv', delivery: snapshot, columns: { id: integer, city: text, price: integer, sold: date } }
hubs: { customer: { key: id } }
links: { sale: { kind: counter, from: s, hubs: [customer], columns: [price, sold], measures: { price: price }, period: sold } }
satellites: { a: { of: customer, from: s, columns: [city] } }
dimensions: { customer: { from: a } }
";

const HEADER: &str = "id,city,price,sold";

const DIMENSION: &str =
    "select id, city, valid_from::date, valid_to::date from dim_customer order by 1, 3";

const VERSIONS: &str = "id, city, ldts, deleted";

const RECORDS: &str = "id, price, sold, ldts, counter";

const MOVES: &str = "(1, 'York', '2023-01-01', false), (1, 'Hull', '2023-02-01', false), \
    (2, 'Bath', '2023-01-01', false), (2, null, '2023-03-01', true)";

const SALES: &str =
    "(1, 10, '2022-12-01', '2023-01-01', 2), (1, 10, '2022-12-01', '2023-06-01', -1)";

/// `table` may have flags after it.
fn import(world: &World, table: &str, columns: &str, rows: &str) -> Run {
    let query = format!("select * from (values {rows}) t ({columns})");

    Run::of(world.command(&format!("import {table} --query")).arg(query))
}

fn import_snapshot(world: &World, rows: &str) -> Run {
    let relation = format!("(values {rows}) t (id, city, dbt_valid_from, dbt_valid_to)");

    Run::of(world.command("import sat_a --dbt-snapshot").arg(relation))
}

fn load(world: &World, day: u32, lines: &str) -> Run {
    world.load("s --allow-shrink", day, &format!("{HEADER} / {lines}"))
}

fn imported(model: &str) -> World {
    let world = World::new(model);

    import(&world, "sat_a", VERSIONS, MOVES).ok();
    import(&world, "link_sale", RECORDS, SALES).ok();
    world
}

const SHIPPING: &str = "
sources:
  s: { delivery: snapshot, columns: { id: { type: integer, optional: true }, order_no: text, street: { personal: customer } } }
hubs: { customer: { key: id }, order: { key: order_no } }
links: { ordered: { from: s, hubs: [order, { hub: customer, optional: true }] } }
satellites: { shipping: { of: order, from: s, columns: [street] } }";
