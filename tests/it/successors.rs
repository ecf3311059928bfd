//! A table whose `from` has named one source, and then another, has the history of each for its own time.

use crate::support::World;

const MODEL: &str = "
sources:
  old: { delivery: snapshot, columns: { k: text, amount: integer } }
  new: { delivery: snapshot, columns: { k: text, amount: integer } }
hubs: { k: { key: k, from: [old, new] } }
links: { l: { kind: counter, from: old, hubs: [k], columns: [amount], measures: { amount: amount } } }";

#[track_caller]
fn assert_totals(world: &World, totals: &str) {
    let by_day = world.csv("balance l --across as_of");

    assert_eq!(by_day.split_once(" / ").unwrap().1, totals);
    world.verify();
}

#[test]
fn a_source_that_returns_is_compared_with_what_the_other_has_left() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,10 / C,100").ok();
    world.edit("from: old,", "from: new,");
    world.load("new", 2, "k,amount / A,77 / C,100").ok();
    world.edit("from: new,", "from: old,");

    world.load("old", 3, "k,amount / A,10 / B,1 / C,100").ok();
    assert_totals(&world, "110,177,111");

    world.run("rebuild l").ok();
    assert_totals(&world, "110,177,111");
}

#[test]
fn a_late_batch_of_the_successor_ends_the_rows_that_it_lacks() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,10 / B,20 / C,7").ok();
    world.edit("from: old,", "from: new,");
    world.load("new", 5, "k,amount / A,10 / B,20").ok();

    world.load("new --late", 2, "k,amount / A,77 / B,20").ok();

    assert_totals(&world, "37,97,30");
}

#[test]
fn the_successors_batches_from_the_former_sources_time_leave_the_table_alone() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,1").ok();
    world.load("old", 3, "k,amount / A,3").ok();
    world.edit("from: old,", "from: new,");

    for day in [2, 3] {
        world
            .load("new", day, "k,amount / A,100")
            .ends(0, &["link_l is left alone", "`old`"]);
    }
    world.load("new", 4, "k,amount / A,104").ok();
    world.load("new --late", 1, "k,amount / A,100").ok();

    assert_totals(&world, "1,3,104");
    world.run("status").ok();
}

#[test]
fn a_source_that_has_returned_still_changes_its_first_time() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,10").ok();
    world.edit("from: old,", "from: new,");
    world.load("new", 3, "k,amount / A,77").ok();
    world.edit("from: new,", "from: old,");
    world.load("old", 4, "k,amount / A,10").ok();

    world.load("old --late", 2, "k,amount / A,12").ok();
    world.load("old --replace", 1, "k,amount / A,11").ok();

    assert_totals(&world, "11,12,77,10");
}

#[test]
fn what_the_successor_has_loaded_for_other_tables_leaves_the_past_alone() {
    let world = World::new(MODEL);
    for day in 1..=3 {
        world.load("old", day, "k,amount / A,1").ok();
        world.load("new", day + 1, "k,amount / A,100").ok();
    }

    world.edit("from: old,", "from: new,");
    world.run("migrate").ok();
    assert_totals(&world, "1,1,1");

    world.load("new", 5, "k,amount / A,100").ok();
    assert_totals(&world, "1,1,1,100");
    world.run("status").ok();

    world
        .run("purge --before 2024-01-03 --reason old --yes")
        .ok();
    world.run("migrate").ok();
    assert_totals(&world, "1,100");
}

#[test]
fn a_derived_successor_starts_after_the_former_source() {
    let derived = "sources:
  twice: { reads: [sat_s], query: 'select k, 2 * amount as amount from sat_s', columns: { k: text, amount: integer } }";
    let world = World::new(&format!(
        "{MODEL}\nsatellites: {{ s: {{ of: k, from: old, columns: [amount] }} }}"
    ));
    world.load("old", 1, "k,amount / A,1").ok();
    world.load("old", 2, "k,amount / A,2").ok();

    world.edit("sources:", derived);
    world.edit("counter, from: old,", "counter, from: twice,");
    world.load("old", 3, "k,amount / A,3").ok();

    assert_totals(&world, "1,2,6");
}

const EVENTS: &str =
    "new: { delivery: cdc, operation: { column: op, delete: D, of: k }, columns: { op: text,";

#[test]
fn an_event_ends_what_the_former_source_has_left_of_its_row() {
    for days in [[2, 3], [3, 2]] {
        let world = World::new(&MODEL.replace("new: { delivery: snapshot, columns: {", EVENTS));
        world.load("old", 1, "k,amount / A,10").ok();
        world.edit("from: old,", "from: new,");

        for day in days {
            let event = if day == 2 { "U,A,20" } else { "U,B,1" };
            world
                .load("new --late", day, &format!("op,k,amount / {event}"))
                .ok();
        }
        assert_totals(&world, "10,20,21");

        world.run("rebuild l").ok();
        assert_totals(&world, "10,20,21");
    }
}

#[test]
fn two_streams_that_take_turns_end_each_others_rows() {
    let model = MODEL
        .replace("new: { delivery: snapshot, columns: {", EVENTS)
        .replace(
            "old: { delivery: snapshot, columns: {",
            &EVENTS.replace("new", "old"),
        );
    let world = World::new(&model);

    for (day, source, other) in [(1, "old", "new"), (2, "new", "old"), (3, "old", "new")] {
        world
            .load(source, day, &format!("op,k,amount / U,A,{day}"))
            .ok();
        world.edit(&format!("from: {source},"), &format!("from: {other},"));
    }
    world.run("migrate").ok();
    assert_totals(&world, "1,2,3");

    world.run("undo 2 --yes").ok();
    assert_totals(&world, "1,3");
}

#[test]
fn a_correction_or_a_rebuild_brings_in_nothing_from_before_the_takeover() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,1").ok();
    world.load("new", 2, "k,amount / A,102").ok();
    world.load("old", 3, "k,amount / A,3").ok();
    world.load("new", 4, "k,amount / A,104").ok();
    world.edit("from: old,", "from: new,");
    world.load("new", 5, "k,amount / A,105").ok();

    for day in [2, 4] {
        world.load("new --replace", day, "k,amount / A,999").ok();
    }
    world.run("migrate").ok();
    assert_totals(&world, "1,3,105");

    world.run("rebuild hub_k").ok();
    assert_totals(&world, "1,3,105");

    world.run("rebuild l --allow-loss").ok();
    assert_totals(&world, "999,999,105");
}

/// Each source has an undated file, and `run` has loaded both.
fn with_undated_files(first_run: &str) -> World {
    let model = MODEL
        .replace("old: {", "old: { files: old.csv,")
        .replace("new: {", "new: { files: new.csv,");
    let world = World::new(&model);

    world.write("old.csv", "k,amount\nA,1\n");
    world.write("new.csv", "k,amount\nA,100\n");
    world.run(first_run).ok();
    world
}

fn total(world: &World) -> String {
    world.q("select sum(counter * amount) from link_l")
}

#[test]
fn run_loads_an_unchanged_snapshot_once_more_for_a_table_that_its_source_takes_over() {
    let world = with_undated_files("run");

    world.edit("from: old,", "from: new,");
    world.run("run").ok();
    assert_eq!(total(&world), "100");
    world.run("run").ends(0, &["nothing to load"]);

    world.edit("from: new,", "from: old,");
    world.run("run").ok();
    assert_eq!(total(&world), "1");
    world.run("run").ends(0, &["nothing to load"]);
    world.verify();
}

#[test]
fn the_reload_after_a_takeover_needs_a_later_date_and_can_be_undone() {
    let world = with_undated_files("run --ldts 2024-01-01");
    world.edit("from: old,", "from: new,");

    world.run("run --ldts 2024-01-01").ok();
    assert_eq!(total(&world), "1");

    world.run("run --ldts 2024-01-02").ok();
    assert_totals(&world, "1,100");

    world.run("undo 3 --reason r --yes").ok();
    world.run("run --ldts 2024-01-03").ok();
    assert_eq!(total(&world), "1");
}

#[test]
fn the_reload_never_takes_back_a_correction() {
    let world = with_undated_files("run --ldts 2024-01-01");
    world.edit("from: old,", "from: new,");
    assert_eq!(
        world.csv("migrate"),
        "change / feed link_l by new from the next load on"
    );
    world.load("new", 2, "k,amount / A,101").ok();

    world.run("run").ends(0, &["nothing to load"]);

    assert_totals(&world, "1,101");
}

#[test]
fn the_reload_waits_until_the_former_sources_time_has_ended() {
    let world = with_undated_files("run --ldts 2024-01-01");
    world.load("old", 4, "k,amount / A,4").ok();
    world.edit("from: old,", "from: new,");

    world.run("run --ldts 2024-01-03").ok();
    assert_eq!(world.q("select count(*) from loads"), "3");

    world.run("run --ldts 2024-01-05").ok();
    assert_eq!(total(&world), "100");
}
