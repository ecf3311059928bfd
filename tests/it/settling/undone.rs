//! What `run` does with the files of a load that was undone.

use super::{assert_run_does_nothing, deliver, history, things};
use crate::support::{Things, World};

#[test]
fn an_undone_file_stays_undone_behind_its_correction() {
    let world = things("delta", "in*.csv");
    deliver(&world, "in1.csv", "a,tea");
    deliver(&world, "in2.csv", "a,oops");
    world.run("run").ok();
    world.run("undo 2 --yes").ok();
    deliver(&world, "in3.csv", "a,mug");

    world.run("run").ends(0, &["undone (load 2)"]);
    deliver(&world, "in2.csv", "a,oops");

    assert_run_does_nothing(&world);
    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn an_undone_file_does_not_return_beside_a_correction_of_its_date() {
    let world = things("snapshot", "{ldts}*.csv");
    deliver(&world, "2024-01-01.csv", "a,oops");
    world.run("run").ok();
    world.run("undo 1 --yes").ok();
    deliver(&world, "2024-01-01_v2.csv", "b,tea");

    world
        .run("run")
        .refused(&["bring back load 1", "2024-01-01.csv"]);
    std::fs::remove_file(world.path("2024-01-01.csv")).unwrap();
    world.run("run").ok();

    assert_eq!(history(&world), "tea");
}

#[test]
fn a_file_that_is_restored_after_an_undo_is_not_loaded_again() {
    let world = things("delta", "*.csv");
    deliver(&world, "first.csv", "a,tea");
    deliver(&world, "second.csv", "a,mug");
    world.run("run").ok();
    deliver(&world, "first.csv", "a,oops");
    world.run("run").ok();
    world.run("undo 3 --yes").ok();

    deliver(&world, "first.csv", "a,tea");
    world.run("run").ok();

    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn an_undated_delta_that_was_undone_for_an_earlier_one_is_not_passed_over() {
    let world = things("delta", "in*.csv");
    deliver(&world, "in3.csv", "a,mug / b,pot");
    world.run("run").ok();
    world.run("undo 1 --yes").ok();
    deliver(&world, "in2.csv", "a,tea");
    deliver(&world, "in4.csv", "c,cup");

    world
        .run("run")
        .refused(&["load 1 was undone", "held back"]);
    world.run("load src in3.csv").ok();
    world.run("run").ok();

    assert_eq!(world.csv("export src"), "k,v / a,mug / b,pot / c,cup");
}

#[test]
fn an_undone_file_stays_undone_when_a_file_that_is_joined_to_it_changes() {
    let world = World::new(
        "
sources:
  src:
    delivery: delta
    columns: { k: text, v: text }
    inputs: { keys: { files: 'keys_{ldts}.csv' }, names: { files: names.csv } }
    join: { left: keys, right: names, on: [k] }
hubs: { thing: { key: k } }
satellites: { thing: { of: thing, from: src, columns: [v] } }
",
    );
    world.write("keys_2024-01-01.csv", "k\na\n");
    deliver(&world, "names.csv", "a,tea");
    world.run("run").ok();
    world.run("undo 1 --yes").ok();

    deliver(&world, "names.csv", "a,mug");

    assert_run_does_nothing(&world);
}

#[test]
fn a_date_for_the_run_brings_back_no_undone_or_moved_file() {
    let world = things("delta", "*/*.csv");
    for (number, rows) in [(1, "a,tea"), (2, "a,mug"), (3, "a,oops")] {
        deliver(&world, &format!("in/{number}.csv"), rows);
        world.run(&format!("run --ldts 2024-01-0{number}")).ok();
    }
    world.run("undo 3 --yes").ok();
    std::fs::create_dir(world.path("done")).unwrap();
    std::fs::rename(world.path("in/1.csv"), world.path("done/1.csv")).unwrap();
    deliver(&world, "in/4.csv", "b,pot");

    world
        .run("run --ldts 2024-01-04")
        .ends(0, &["undone (load 3)"]);

    assert_eq!(history(&world), "tea; mug; pot");
    assert_eq!(world.q("select max(ldts) = '2024-01-04Z' from loads"), "t");

    deliver(&world, "in/0.csv", "a,cup");
    world
        .run("run --ldts 2024-01-05")
        .refused(&["0.csv", "would overwrite"]);
}

#[test]
fn an_undone_extract_stays_undone_while_another_region_delivers() {
    let world = Things::default()
        .delivery("delta")
        .setting("command: [cat, '${region}.csv']")
        .world();
    deliver(&world, "north.csv", "a,oops");
    deliver(&world, "south.csv", "b,mug");
    world.run("run --var region=north").ok();
    world.run("undo 1 --yes").ok();

    world.run("run --var region=south").ok();
    world.run("run --var region=north").ok();

    assert_eq!(history(&world), "mug");
}
