//! Partial snapshots, and inputs that hold many batches.

use crate::support::{Things, World};

/// A counter link and a satellite, from a snapshot with this `scope` or `window`.
fn stores(coverage: &str) -> World {
    World::new(&format!(
        "
sources:
  pos: {{ delivery: snapshot, {coverage}, columns: {{ k: text, store: integer, day: date }} }}
hubs: {{ thing: {{ key: k }} }}
links: {{ sale: {{ kind: counter, from: pos, hubs: [thing], columns: [store, day] }} }}
satellites: {{ thing: {{ of: thing, from: pos, columns: [store, day], end_date: true }} }}
"
    ))
}

#[track_caller]
fn assert_live(world: &World, rows: &str) {
    for table in ["link_sale", "sat_thing"] {
        assert_eq!(
            world.q(&format!("select k, store from {table}_current order by 1")),
            rows,
            "{table}"
        );
    }

    world.verify();
}

#[test]
fn only_the_batchs_scopes_are_countered() {
    let world = stores("scope: [store]");

    world.loads("pos", "k,store,day", &["a,1, / b,1, / c,2, / d,,", "a,1,"]);
    assert_live(&world, "a 1; c 2; d ∅");

    world
        .load("pos --scope store=2", 3, "k,store,day / a,1,")
        .ok();
    assert_live(&world, "a 1; d ∅");

    world.load("pos", 4, "k,store,day / e,,").ok();
    assert_live(&world, "a 1; e ∅");

    world
        .load("pos --scope shop=2", 5, "k,store,day / a,1,")
        .ends(2, &["`shop` is not in the `scope`"]);
}

#[test]
fn two_stores_share_a_load_date_while_a_key_moves() {
    for files in [["a,1,", "b,2, / c,2,"], ["b,2, / c,2,", "a,1,"]] {
        let world = stores("scope: [store]");

        world.loads("pos", "k,store,day", &["a,1, / b,1, / c,2,"]);

        for rows in files {
            world.load("pos", 2, &format!("k,store,day / {rows}")).ok();
        }

        assert_live(&world, "a 1; b 2; c 2");

        world
            .load("pos", 2, "k,store,day / z,2,")
            .refused(&["other content"]);
    }
}

#[test]
fn scopes_are_ordered_each_by_itself_but_nothing_is_written_behind_a_key() {
    let world = stores("scope: [store]");

    world.load("pos", 3, "k,store,day / a,1,").ok();
    world.load("pos", 1, "k,store,day / c,2,").ok();
    world
        .load("pos", 2, "k,store,day / a,2,")
        .refused(&["load 1 of 2024-01-03", "--late"]);
    world
        .load("pos", 2, "k,store,day / b,1,")
        .refused(&["older than"]);
    assert_live(&world, "a 1; c 2");
}

#[test]
fn a_scope_may_be_a_hubs_key_in_any_letter_case() {
    let world = World::new(
        "
sources: { pos: { delivery: snapshot, scope: [o], columns: { o: text, line: integer, v: text } } }
hubs: { order: { key: o, ignore_case: true } }
links: { line: { hubs: [order], key: [line] } }
satellites: { line: { of: line, from: pos, columns: [v] }, seen: { of: order, from: pos } }
",
    );

    world.loads("pos", "o,line,v", &["ä1,1,x / ä1,2,x / b,1,x", "Ä1,2,y"]);

    assert_eq!(
        world.q("select o, line, v from sat_line_current order by 1"),
        "b 1 x; ä1 2 y"
    );
    assert_eq!(world.q("select count(*) from sat_seen_history"), "2");
}

#[test]
fn only_the_window_is_countered() {
    let world = stores("window: { column: day }");

    world
        .load(
            "pos --window 2023-01-01..2023-03-01",
            1,
            "k,store,day / a,1,2023-01-31 / b,1,2023-02-01 / c,1,2023-02-28",
        )
        .ok();
    let february = "pos --window 2023-02-01..2023-03-01";
    world
        .load(february, 2, "k,store,day / c,1,2023-02-28 / x,1,2023-03-01")
        .refused(&["day2.csv:3", "outside the window"]);
    world
        .load(february, 2, "k,store,day / c,1,2023-02-28 / x,1,")
        .refused(&["`day` is empty"]);
    world
        .load("pos", 2, "k,store,day / c,1,2023-02-28")
        .ends(2, &["--window"]);

    world.load(february, 2, "k,store,day / c,1,2023-02-28").ok();
    assert_live(&world, "a 1; c 1");
}

#[test]
fn a_rolling_window_skips_older_rows_and_refuses_an_extract_that_starts_late() {
    let world = stores("window: { column: day, last: 5d }");

    world
        .load(
            "pos",
            10,
            "k,store,day / old,1,2024-01-04 / a,1,2024-01-05 / b,1,2024-01-07 / c,1,2024-01-09 / \
             d,1,2024-02-01",
        )
        .ends(0, &["1 row skipped"]);
    world
        .load("pos", 11, "k,store,day / c,1,2024-01-09")
        .refused(&["starts at 2024-01-09", "`last`"]);
    world
        .load("pos", 11, "k,store,day / x,1,2024-01-03 / c,1,2024-01-09")
        .refused(&["1 stray row"]);

    world
        .load(
            "pos",
            11,
            "k,store,day / x,1,2024-01-03 / y,1,2024-01-04 / c,1,2024-01-09",
        )
        .ok();
    assert_live(&world, "a 1; c 1");
}

#[test]
fn an_ldts_column_makes_a_batch_of_each_value() {
    let world = Things::default()
        .setting("ldts: at")
        .columns("at: date, k: text, v: text")
        .world();
    world.write(
        "all.csv",
        "at,k,v\n2024-01-03,a,2\n2024-01-01,a,1\n2024-01-01,b,1\n",
    );

    for _ in 0..2 {
        world.run("load src all.csv").ok();
        assert_eq!(
            world.q("select ldts, rows_read from loads order by load_id"),
            "t1 2; t3 1"
        );
    }

    assert_eq!(
        world.q("select k, v, ldts, deleted from sat_thing_history order by 1, 3"),
        "a 1 t1 f; a 2 t3 f; b 1 t1 f; b 1 t3 t"
    );

    world.write("all.csv", "at,k,v\n2024-01-04,a,2\n,a,1\n");
    world
        .run("load src all.csv")
        .refused(&["all.csv:3", "load date"]);
}

#[test]
fn several_files_form_one_batch_and_can_name_the_record_source() {
    let world = Things::default().setting("rsrc: { file: true }").world();
    world.write("in/one.csv", "k,v\na,1\n");
    world.write("in/two.csv", "v;k\n2;b\n");

    world
        .run("load src in/one.csv in/../in/one.csv")
        .ends(2, &["twice"]);

    world.run("load src in/one.csv in/two.csv").ok();
    assert_eq!(
        world.q("select k, v, rsrc, load_id from sat_thing_current order by 1"),
        "a 1 one.csv 1; b 2 two.csv 1"
    );
}
