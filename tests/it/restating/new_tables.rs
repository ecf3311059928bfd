//! A table that is new to the model, or returns to it, is filled with its past.

use crate::support::{THINGS, World};

const TWO_SATELLITES: &str = "
sources: { s: { delivery: delta, columns: { k: text, v: text, w: text } } }
hubs: { k: { key: k } }
satellites:
  a: { of: k, from: s, columns: [v] }
";

const SECOND_SATELLITE: &str = "  b: { of: k, from: s, columns: [w] }\n";

#[test]
fn a_new_satellite_gets_each_batch_by_the_rules_that_it_was_loaded_with() {
    let world = World::new(TWO_SATELLITES);
    world.edit("delta", "snapshot");
    world.loads("s", "k,v,w", &["a,1,x / b,1,x / c,1,x", "a,1,x / c,1,x"]);
    world.edit("snapshot", "delta");
    world.load("s", 3, "k,v,w / a,2,y").ok();

    world.write("model.yml", format!("{TWO_SATELLITES}{SECOND_SATELLITE}"));
    world.run("migrate").ok();

    assert_eq!(
        world.q("select k, w from sat_b_current order by 1"),
        "a y; c x"
    );
    world.verify();
}

#[test]
fn a_satellite_that_missed_a_night_catches_up() {
    let both = format!("{TWO_SATELLITES}{SECOND_SATELLITE}");
    let world = World::new(&both);
    world.load("s", 1, "k,v,w / a,1,York").ok();

    world.write("model.yml", TWO_SATELLITES);
    world.load("s", 2, "k,v,w / a,2,Leeds").ends(0, &["sat_b"]);
    world.write("model.yml", both);
    world.load("s", 3, "k,v,w / b,1,Hull").ok();

    assert_eq!(
        world.q("select w from sat_b_current where k = 'a'"),
        "Leeds"
    );
    world.verify();
}

#[test]
fn a_new_satellite_is_filled_from_a_querys_old_rows() {
    let world = World::new(TWO_SATELLITES);
    world.q("create table public.t as select 'a' as k, '1' as v, 'York' as w");
    world.edit(
        "delivery: delta",
        "delivery: snapshot, query: 'select * from public.t'",
    );
    world.run("run").ok();
    world.q("update public.t set w = 'Leeds'");
    world.run("run").ok();

    world.write("model.yml", world.read("model.yml") + SECOND_SATELLITE);
    world.run("migrate").ok();

    assert_eq!(
        world.q("select w from sat_b_history order by ldts"),
        "York; Leeds"
    );
}

#[test]
fn a_backfill_keeps_the_row_of_a_value_that_it_cannot_read() {
    let world = World::new(TWO_SATELLITES);
    world.edit(", w: text }", " }, on_bad_row: quarantine");
    world.load("s", 1, "k,v,w / a,x,10 / b,y,none").ok();

    world.edit("v: text", "v: text, w: integer");
    world.write("model.yml", world.read("model.yml") + SECOND_SATELLITE);
    world.run("run --backfill b").ok();

    assert_eq!(world.q("select count(*) from quarantine"), "1");
    assert_eq!(
        world.q("select k, v from sat_a_current order by 1"),
        "a x; b y"
    );
    assert_eq!(
        world.q("select k, w from sat_b_current order by 1"),
        "a 10; b ∅"
    );
    world.verify();
}

#[test]
fn a_derived_table_that_missed_a_night_catches_up() {
    let whole = format!(
        "{THINGS}dimensions: {{ thing: {{ from: thing }} }}\npits: {{ thing: {{ of: thing }} }}"
    );
    let world = World::new(&whole);
    world.load("src", 1, "k,v / a,1").ok();

    world.write("model.yml", THINGS);
    world.load("src", 2, "k,v / a,2").ok();
    world.write("model.yml", whole);
    world.run("migrate").ok();

    assert_eq!(world.q("select v from dim_thing order by version"), "1; 2");
    assert_eq!(world.q("select as_of from pit_thing order by 1"), "t1; t2");
}

#[test]
fn a_new_table_that_old_batches_contradict_needs_attention() {
    let world = World::new(
        "sources: { s: { delivery: snapshot, columns: { k: text, v: text } } }
hubs: { k: { key: k, from: s } }
satellites: {}",
    );
    world.load("s", 1, "k,v / A,1 / A,2").ok();

    world.edit(
        "satellites: {}",
        "satellites: { a: { of: k, from: s, columns: [v] } }",
    );

    world
        .run("migrate")
        .ends(4, &["sat_a cannot be filled", "k=\"A\""]);
}

#[test]
fn a_backfill_takes_no_value_from_another_partner_of_a_join() {
    let model = |on: &str, column: &str| {
        format!(
            "
sources:
  s:
    delivery: snapshot
    inputs: {{ rows: {{ files: 'rows_{{ldts}}.csv' }}, list: {{ files: list.csv }} }}
    join: {{ left: rows, right: list, on: {on} }}
    columns: {{ {column} v: text }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ a: {{ of: k, from: s, columns: [v] }} }}"
        )
    };
    let world = World::new(&model("shop", "k: { input: rows }, shop: text,"));
    world.write("rows_2024-01-01.csv", "k,shop\nA,x\n");
    world.write("list.csv", "k,shop,v,w\nB,x,of_B,of_B\nA,y,of_A,of_A\n");
    world.run("run").ok();

    let by_key = model("k", "k: text, shop: { input: rows }, w: text,");
    world.write("model.yml", by_key.replace("[v]", "[v, w]"));
    let backfill = world.run("run --backfill a");

    assert_ne!(backfill.status, Some(0), "{backfill:?}");
    assert_eq!(world.q("select count(w) from sat_a"), "0");
}
