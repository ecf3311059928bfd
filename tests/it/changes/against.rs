//! `verify --against` finds the events of a file that the vault has missed.

use crate::support::{World, day};

const MODEL: &str = "
sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, truncate: T, of: order }
    order_by: lsn
    columns: { op: text, lsn: integer, id: text, customer: text, amount: integer }
hubs: { customer: { key: customer }, order: { key: id } }
links:
  placed: { hubs: [order, customer] }
  booked: { kind: counter, from: s, hubs: [order, customer], columns: [amount] }
satellites:
  order: { of: order, from: s, columns: [amount] }
  placed: { of: placed, from: s, columns: [amount] }
  driven: { of: placed, from: s, driving_key: order }";

const HEADER: &str = "op,lsn,id,customer,amount";

#[test]
fn a_deletion_or_a_truncate_fails_in_every_table_until_it_is_loaded() {
    for event in ["D,3,2,,", "D,3,2,A,500", "T,3,,,"] {
        let world = World::new(MODEL);
        world
            .load("s", 1, &format!("{HEADER} / I,1,1,A,10 / I,2,2,A,500"))
            .ok();
        world.write("missed.csv", format!("{HEADER}\n{event}\n"));
        let against = "verify --against s missed.csv --format csv";

        let findings = world.run(against).out;
        for table in ["link_booked", "sat_order", "sat_placed", "sat_driven"] {
            assert!(
                findings.contains(&format!("{table},FAILED")),
                "{event}: {findings}"
            );
        }

        world
            .load("s --allow-shrink", 2, &format!("{HEADER} / {event}"))
            .ok();
        world.run(against).ok();

        // As of the file's own date, it does not matter that a later event brings the row back.
        world.load("s", 3, &format!("{HEADER} / I,4,2,B,7")).ok();
        world.run(&format!("{against} --as-of {}", day(2))).ok();
    }
}

#[test]
fn the_last_version_counts_where_the_first_column_of_the_order_ties() {
    for order in ["[lsn, $line]", "$line", "[lsn, amount]"] {
        let world = World::new(&MODEL.replace("order_by: lsn", &format!("order_by: {order}")));
        world.write(
            "events.csv",
            format!("{HEADER}\nI,1,1,A,1\nU,1,1,A,2\nU,1,1,B,3\n"),
        );
        world.run("load s events.csv").ok();

        world.run("verify --against s events.csv").ok();
    }
}
