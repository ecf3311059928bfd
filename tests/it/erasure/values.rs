//! A person's values leave every place that has stored them, and nothing brings them back.

use super::{ERASE, MODEL, assert_gone, deliver, loaded};
use crate::support::{World, everything, restored};

#[test]
fn the_values_leave_every_table_the_sums_stay_and_the_next_snapshot_brings_nothing_back() {
    let world = loaded();

    world.run(ERASE).ok();
    deliver(&world, 5, "Quince Lane");
    world.run("run").ok();

    assert_gone(&world, &["Zebedee", "Quince"]);
    assert_eq!(
        world.q("select sum(counter * price), count(*) from link_sale"),
        "15 2"
    );
    assert_eq!(
        world.q("select reason, l::text like '%C1%' from loads l where action = 'erase'"),
        "request-17 f"
    );

    let export = world
        .run("export s --as-of 2024-03-02 --known-at 1 --format csv")
        .ends(0, &["were erased"]);
    assert_eq!(
        export,
        "k,name,address,price\nC1,,,10\nC2,Other,Elm Row,5\n"
    );
    world
        .run("history customer C1")
        .ends(0, &["were erased, by entry 3"]);
    assert!(!world.run("history customer C2").err.contains("erased"));

    world.run("verify --files").ok();
    world
        .run("verify --against s d_2024-03-02.csv --as-of 2024-03-02")
        .ok();
}

#[test]
fn a_late_batch_an_undo_a_rebuild_and_a_backfill_bring_nothing_back() {
    let world = loaded();
    world.run(ERASE).ok();

    deliver(&world, 1, "Quince Way");
    world.run("run").ok();
    world.run("undo 2 --yes").ok();
    world.run("rebuild link_sale").ok();

    world.edit(
        "price: integer",
        "price: integer, phone: { personal: customer }",
    );
    world.edit(
        "satellites:",
        "satellites:\n  b: { of: customer, from: s, columns: [phone] }",
    );
    world.run("run --backfill b").ok();

    assert_gone(&world, &["Zebedee", "Quince", "555-0101"]);
    assert_eq!(
        world.q("select k, phone from sat_b_current order by k"),
        "C1 ∅; C2 555-0202"
    );
}

#[test]
fn a_column_that_is_marked_later_is_erased_in_old_batches_and_in_the_rows_that_a_rebuild_kept() {
    let world = World::new(&MODEL.replace(
        "address: { personal: customer }",
        "address: text, shout: { upper: address }",
    ));
    world.edit("columns: [name]", "columns: [name, shout]");
    deliver(&world, 2, "Quince Lane");
    world.run("run").ok();
    world.run(ERASE).ok();

    world.edit(
        "columns: [address, price]",
        "columns: [price, address, name]",
    );
    world.run("rebuild link_sale").ok();
    world.edit("address: text", "address: { personal: customer }");
    world.run(ERASE).ok();

    assert_gone(&world, &["Zebedee", "Quince", "QUINCE"]);
    assert!(
        world
            .csv("balance sale --sum price --by address --known-at 1")
            .contains("Elm Row,1,5")
    );
}

#[test]
fn bad_rows_and_their_messages_are_scrubbed_then_and_later() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { k: text, name: { personal: customer }, born: { type: date, personal: customer }, n: integer } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [name, born, n] } }",
    );
    let bad_rows =
        "k,name,born,n / C1,Zebedee,,x / ,Zebedee,,1 / C1,Zeb,edee,,2 / C2,Zebedee Other,,y";
    world
        .load("s", 1, "k,name,born,n / C1,Zebedee,1980-02-03,1")
        .ok();
    world
        .load("s", 2, "k,name,born,n / C1,,31.02.1980,1")
        .refused(&["31.02.1980"]);
    world.edit("delivery:", "on_bad_row: quarantine, delivery:");
    world.load("s", 2, &format!("{bad_rows} / C3,,,1")).ok();

    world.run(ERASE).ok();
    world.load("s", 3, &format!("{bad_rows} / C3,,,2")).ok();

    assert_gone(&world, &["Zebedee,", "edee,", "1980"]);
    assert_eq!(
        world.q("select raw, count(*) from quarantine group by 1 order by 2"),
        "C2,Zebedee Other,,y 2; (erased) 6"
    );
    assert_eq!(
        everything(&world.session, "vault")
            .matches("Zebedee")
            .count(),
        4
    );
}

#[test]
fn loads_of_format_1_are_erased_in_their_stored_rows() {
    let world = restored("1");
    world.edit("k: text", "k: { personal: thing }");
    world.edit(
        "at: timestamptz, note: jsonb",
        "at: { type: timestamptz, personal: thing }, note: { type: jsonb, personal: thing }",
    );
    let key = world.q("select k from hub_thing where k ilike '%|%'");
    world
        .load(
            "src",
            4,
            &format!("k,p,price,at,note / {key},x,7,2024-01-01T10:00Z,"),
        )
        .ok();
    let sums = "select ldts, sum(counter * price) from link_sale group by 1 order by 1";
    let sums_before = world.q(sums);

    world
        .run(&format!("erase thing {key} --reason r --yes"))
        .ok();

    assert_gone(
        &world,
        &["|1", "1.5]", "2024-01-01 10:00", "2024-01-01T10:00"],
    );
    assert_eq!(world.q(sums), sums_before);
    assert_eq!(
        world.q("select count(*) from sat_thing_history where k like 'erased-%'"),
        "3"
    );
}

#[test]
fn an_event_whose_person_is_as_before_goes_by_its_row() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, of: order }
    unchanged: SAME
    columns: { op: text, o: text, c: text, address: { personal: customer }, n: integer }
hubs: { order: { key: o }, customer: { key: c, from: s } }
satellites: { a: { of: order, from: s, columns: [c, address, n] } }",
    );
    world.loads(
        "s",
        "op,o,c,address,n",
        &[
            "I,O1,7,Mill Lane,1 / I,O2,8,Elm Row,1",
            "U,O1,SAME,Secret Road,1 / U,O2,SAME,New Road,7",
        ],
    );

    world.run("erase customer 7 --reason r --yes").ok();

    assert_gone(&world, &["Mill Lane", "Secret Road"]);
    assert_eq!(
        world.q("select address from sat_a_current order by o"),
        "∅; New Road"
    );
    world
        .load("s", 3, "op,o,c,address,n / U,O1,SAME,Third Road,1")
        .refused(&["was erased"]);
}

#[test]
fn a_quarantined_event_loses_its_text_if_its_row_is_theirs() {
    let world = World::new(
        "
sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, of: order }
    unchanged: SAME
    on_bad_row: quarantine
    columns: { op: text, o: text, k: text, name: { personal: customer }, n: integer }
hubs: { customer: { key: k, from: s }, order: { key: o } }
satellites: { a: { of: order, from: s, columns: [k, name, n] } }",
    );
    let batches = ["I,O1,C1,Ann,1", "U,O1,SAME,Zebedee,x / I,O2,C2,Ben,2"];
    world.loads("s", "op,o,k,name,n", &batches);

    world.run(ERASE).ok();

    assert_eq!(world.q("select raw from quarantine"), "(erased)");
}
