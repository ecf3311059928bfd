//! Change streams: what an event ends, which event wins, and what is refused.

mod against;
mod models;
mod operations;
mod positions;
mod renames;
mod unchanged_values;

use crate::support::World;

const HEADER: &str = "op,at,o,c,name,amount";

/// Orders, each with its customer's name. `settings` are further keys of the source.
fn orders(settings: &str) -> World {
    World::new(&format!(
        "sources:
  s:
    delivery: cdc
    operation: {{ column: op, delete: D, truncate: T, before: B, of: order }}
    order_by: at
    columns: {{ op: text, at: integer, o: text, c: text, name: text, amount: integer }}
    {settings}
hubs: {{ order: {{ key: o }}, customer: {{ key: c }} }}
links:
  placed: {{ hubs: [order, customer] }}
  sale: {{ kind: counter, from: s, hubs: [order, customer], columns: [amount] }}
satellites:
  order: {{ of: order, from: s, columns: [amount] }}
  placed: {{ of: placed, from: s }}
  customer: {{ of: customer, from: s, columns: [name] }}
"
    ))
}

/// The live orders, once the satellites, the counter link and `export` agree on them.
#[track_caller]
fn live(world: &World) -> String {
    let from_satellites = world.q("select o, c, amount from sat_order_current \
         full join sat_placed_current using (o) order by 1");
    let counted = world
        .q("select o, c, amount from link_sale_current, generate_series(1, counter) order by 1");
    let exported = world.csv("export s --columns o,c,amount");

    assert_eq!(counted, from_satellites);
    let exported = exported.split_once(" / ").map_or("", |(_, rows)| rows);
    assert_eq!(
        exported.replace(',', " ").replace(" / ", "; "),
        from_satellites
    );
    world.verify();
    from_satellites
}

/// A source of keys and values with one satellite.
fn values(settings: &str, columns: &str) -> World {
    World::new(&format!(
        "sources: {{ s: {{ {settings}, columns: {{ {columns}, k: text, v: text }} }} }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ a: {{ of: k, from: s, columns: [v] }} }}"
    ))
}

const CDC: &str = "delivery: cdc, operation: { column: op, delete: D, of: k }";

const CURRENT: &str = "select k, v from sat_a_current order by 1";
