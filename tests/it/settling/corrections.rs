//! Which load `--replace` replaces.

use super::several_inputs::JOINED;
use super::{deliver, history, things};
use crate::support::Things;

#[test]
fn the_right_side_of_a_join_does_not_say_which_load_is_meant() {
    let world = Things::default().delivery("delta").setting(JOINED).world();
    deliver(&world, "names.csv", "a,oops / b,pot / c,tea");
    for (number, key) in [(1, "a"), (2, "b")] {
        world.write(&format!("keys{number}.csv"), format!("k\n{key}\n"));
        world.run(&format!("load src keys=keys{number}.csv")).ok();
    }

    world.write("keys1.csv", "k\nc\n");
    world.run("load src keys=keys1.csv --replace").ok();

    assert_eq!(history(&world), "tea; pot");
}

#[test]
fn another_scope_that_is_joined_to_the_same_file_is_not_replaced() {
    let world = Things::default()
        .setting("scope: [k]")
        .setting(JOINED)
        .world();
    deliver(&world, "names.csv", "a,tea / b,pot");
    world.write("keys1.csv", "k\na\n");
    world.write("keys2.csv", "k\nb\n");
    world.run("load src keys=keys1.csv --ldts 2024-01-01").ok();

    world
        .run("load src keys=keys2.csv --ldts 2024-01-01 --replace")
        .ends(0, &["replaces none"]);

    assert_eq!(history(&world), "tea; pot");
}

#[test]
fn the_same_rows_replace_a_load_that_had_other_rules() {
    let world = things("snapshot", "{ldts}.csv");
    deliver(&world, "2024-01-01.csv", "a,tea / b,pot");
    deliver(&world, "2024-01-02.csv", "a,mug");
    world.run("run").ok();
    world.edit("snapshot", "delta");

    for _ in 0..2 {
        world.run("load src 2024-01-02.csv --replace").ok();
    }

    assert_eq!(
        world.q("select v from sat_thing_current order by k"),
        "mug; pot"
    );
    assert_eq!(world.q("select count(*) from loads"), "3");
    world.verify();
}

#[test]
fn a_load_whose_scope_had_other_columns_may_cover_any_row() {
    let world = things("snapshot, scope: [k]", "{ldts}*.csv");
    deliver(&world, "2024-01-01.csv", "a,oops");
    world.run("run").ok();
    world.edit("scope: [k]", "scope: [k, v]");
    deliver(&world, "2024-01-01_fixed.csv", "a,tea");

    world.run("run").refused(&["load 1 has this load date"]);
    world.run("load src 2024-01-01_fixed.csv --replace").ok();

    assert_eq!(history(&world), "tea");
}

#[test]
fn a_scope_that_a_new_type_spells_otherwise_is_still_replaced() {
    let world = things("snapshot, scope: [k]", "{ldts}*.csv");
    deliver(&world, "2024-01-01.csv", "07,oops");
    world.run("run").ok();
    world.edit("k: text", "k: integer");
    world
        .run(&world.run("migrate").advised_rebuild().unwrap())
        .ok();

    deliver(&world, "2024-01-01_fixed.csv", "07,tea");
    world.run("load src 2024-01-01_fixed.csv --replace").ok();

    assert_eq!(history(&world), "tea");
}

#[test]
fn a_renamed_scope_column_takes_another_scope_of_an_old_date() {
    let world = things("snapshot, scope: [v]", "{ldts}*.csv");
    deliver(&world, "2024-01-01_north.csv", "a,north");
    world.run("run").ok();
    world.edit("scope: [v]", "scope: [shop]");
    world.edit("v: text", "shop: { was: v, header: v }");
    world.edit("columns: [v]", "columns: [shop]");

    deliver(&world, "2024-01-01_south.csv", "b,south");
    world.run("run").ok();

    assert_eq!(world.q("select count(*) from sat_thing_current"), "2");
}
