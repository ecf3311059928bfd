//! An erasure goes by what the vault stores, whatever today's model names.

use crate::support::{World, everything};

const MODEL: &str = "
sources:
  s: { delivery: delta, on_bad_row: quarantine, columns: { k: integer, name: { personal: c }, n: integer } }
hubs: { c: { key: k } }
satellites:
  a: { of: c, from: s, columns: [n] }
  b: { of: c, from: s, columns: [name] }
dimensions: { client: { from: b } }
";

const ROWS: &str = "k,name,n / 1,Adalbert,1 / 2,Ben,2";

fn loaded() -> World {
    let world = World::new(MODEL);

    world.load("s", 1, ROWS).ok();
    world
}

#[track_caller]
fn erase(world: &World) {
    world.run("erase c 1 --reason asked --yes").ok();
    assert_is_forgotten(world);
}

#[track_caller]
fn assert_is_forgotten(world: &World) {
    let stored = everything(&world.session, "vault");
    assert!(
        !stored.contains("Adalbert") && stored.contains("Ben"),
        "{stored}"
    );
}

#[test]
fn it_reaches_a_satellite_a_dimension_and_a_column_that_have_left_the_model() {
    let leaving = [
        "dimensions: { client: { from: b } }",
        "  b: { of: c, from: s, columns: [name] }",
        "name: { personal: c },",
    ];

    for count in 1..=leaving.len() {
        let world = loaded();
        for part in &leaving[..count] {
            world.edit(part, "");
        }
        erase(&world);

        world.write("model.yml", MODEL);
        world.load("s", 2, ROWS).ok();
        assert_is_forgotten(&world);
        world.verify();
    }
}

#[test]
fn it_reaches_the_old_rows_of_a_column_that_has_moved() {
    let world = World::new(&MODEL.replace("[n]", "[n, name]"));
    world.load("s", 1, ROWS).ok();

    world.write("model.yml", MODEL);
    world.run("rebuild sat_a").ok();
    erase(&world);
    world.verify();
}

#[test]
fn it_reaches_the_quarantine_of_a_renamed_source() {
    let world = loaded();
    world.load("s", 2, "k,name,n / 1,Adalbert,x / 2,Ben,3").ok();

    world.edit("s: { delivery", "t: { was: s, delivery");
    world.edit("from: s", "from: t");
    erase(&world);
}

#[test]
fn it_finds_a_value_that_json_has_escaped() {
    let world = World::new(MODEL);
    let row = |key: &str, name: &str| format!("{{\"k\": {key}, \"name\": \"{name}\", \"n\": 1}}\n");
    let name = "J\\u00fcrgen Adalbert";

    world.load_bytes("s", 1, row("1", name)).ok();
    world
        .load_bytes("s", 2, row("\"n/a\"", name) + &row("2", "Ben"))
        .ok();
    erase(&world);
}

#[test]
fn a_change_of_the_hubs_key_does_not_end_it() {
    let world = loaded();
    erase(&world);

    world.edit("key: k", "key: [system, k]");
    world.edit("k: integer", "k: integer, system: { constant: erp }");
    world.run("rebuild hub_c").ends(2, &["erase"]);
    world.load("s", 2, ROWS).ends(2, &[]);
    assert_is_forgotten(&world);
}

#[test]
fn a_refusal_does_not_store_the_values_again() {
    let world = loaded();
    erase(&world);

    world.load("s", 2, "1,Adalbert,1 / 2,Ben,2").refused(&[]);
    assert_is_forgotten(&world);
}

#[test]
fn letter_case_cannot_start_to_count_in_an_erased_key() {
    let world = World::new(
        &MODEL
            .replace("k: integer", "k: text")
            .replace("key: k", "key: k, ignore_case: true"),
    );
    world
        .load("s", 1, "k,name,n / c1,Adalbert,1 / c2,Ben,2")
        .ok();
    world.run("erase c C1 --reason asked --yes").ok();

    world.edit(", ignore_case: true", "");
    world
        .run("rebuild hub_c")
        .ends(2, &["would end the erasures"]);
}

#[test]
fn it_reaches_both_of_two_columns_that_was_has_joined() {
    let world = World::new(&MODEL.replace("n: integer", "n: integer, full: { personal: c }"));
    world
        .load(
            "s",
            1,
            "k,name,n,full / 1,Ada,1,Adalbert / 2,Ben,2,Benedict",
        )
        .ok();

    world.edit("name: { personal: c }, ", "");
    world.edit("full: {", "full: { was: name,");
    world.edit("[name]", "[full]");
    erase(&world);
}

#[test]
fn it_reaches_a_derived_column_that_left_before_its_ingredient_was_marked() {
    let world = World::new(&MODEL.replace(
        "name: { personal: c }",
        "name: text, copy: { coalesce: [name, name] }",
    ));
    world.load("s", 1, ROWS).ok();

    world.write("model.yml", MODEL);
    erase(&world);
}

#[test]
fn a_new_derived_column_that_is_personal_stays_empty_for_an_erased_key() {
    let world = loaded();
    erase(&world);

    world.edit(
        "n: integer",
        "n: integer, code: { concat: [k, n], personal: c }",
    );
    world.edit("[n]", "[n, code]");
    assert!(world.run("migrate").ok().contains("--backfill sat_a"));
    world.run("run --backfill sat_a").ok();
    assert_eq!(
        world.q("select string_agg(code, ' ') from sat_a_history"),
        "22"
    );
}
