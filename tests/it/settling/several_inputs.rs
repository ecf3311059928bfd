//! The undated files of a delta with several inputs are each loaded once.

use super::{assert_run_does_nothing, deliver, history};
use crate::support::{Things, World};

const APPENDED: &str = "inputs: { a: { files: 'a*.csv' }, b: { files: 'b*.csv' } }";

pub const JOINED: &str = "inputs: { keys: { files: 'keys*.csv' }, names: { files: names.csv } }, \
                      join: { left: keys, right: names, on: [k] }";

fn with_inputs(settings: &str) -> World {
    Things::default()
        .delivery("delta")
        .setting(settings)
        .world()
}

#[test]
fn a_new_file_brings_no_old_one_with_it() {
    let world = with_inputs(APPENDED);
    deliver(&world, "a1.csv", "a,tea");
    deliver(&world, "b1.csv", "b,pot");
    world.run("run").ok();
    deliver(&world, "b2.csv", "a,mug");
    world.run("run").ok();

    deliver(&world, "b3.csv", "c,cup");
    std::fs::rename(world.path("b1.csv"), world.path("b1_old.csv")).unwrap();
    world.run("run").ok();

    assert_eq!(history(&world), "tea; pot; mug; cup");
    assert_run_does_nothing(&world);
    world.verify();
}

#[test]
fn an_undone_file_does_not_return_beside_a_programs_new_rows() {
    let world = with_inputs("inputs: { a: { files: 'a*.csv' }, b: { command: [cat, b.csv] } }");
    deliver(&world, "a1.csv", "a,oops");
    deliver(&world, "b.csv", "b,pot");
    world.run("run").ok();
    world.run("undo 1 --yes").ok();

    deliver(&world, "b.csv", "b,mug");
    world.run("run").ends(0, &["a1.csv was undone (load 1)"]);

    assert_eq!(history(&world), "mug");
}

#[test]
fn a_changed_right_side_is_joined_to_the_last_batch_and_to_new_files() {
    let world = with_inputs(JOINED);
    deliver(&world, "names.csv", "a,tea / b,pot");
    for (number, key) in [(1, "a"), (2, "b")] {
        world.write(&format!("keys{number}.csv"), format!("k\n{key}\n"));
        world.run("run").ok();
    }

    deliver(&world, "names.csv", "a,mug / b,cup");
    world.run("run").ok();
    assert_eq!(history(&world), "tea; pot; cup");
    assert_run_does_nothing(&world);

    world.write("keys3.csv", "k\na\n");
    world.run("run").ok();
    assert_eq!(history(&world), "tea; pot; cup; mug");
}

#[test]
fn a_file_that_is_named_to_load_comes_alone() {
    let world = with_inputs(APPENDED);
    deliver(&world, "a1.csv", "x,cup");
    deliver(&world, "b1.csv", "y,tea");
    world.run("run").ok();
    deliver(&world, "a2.csv", "y,oops");
    world.run("run").ok();

    deliver(&world, "fix.csv", "z,pot");
    world.run("load src a=fix.csv").ok();
    deliver(&world, "a2.csv", "y,mug");
    world.run("load src a=a2.csv --replace").ok();
    assert_eq!(history(&world), "cup; tea; mug; pot");

    deliver(&world, "a1.csv", "x,jug");
    world
        .run("load src a=a1.csv --replace")
        .ends(2, &["b=b1.csv"]);
    world.run("load src a=a1.csv b=b1.csv --replace").ok();
    assert_eq!(history(&world), "jug; tea; mug; pot");
    assert_run_does_nothing(&world);
}

#[test]
fn one_input_delivers_alone_and_in_order_under_one_date() {
    let world = with_inputs(APPENDED);
    for (number, value) in [(1, "tea"), (3, "mug")] {
        deliver(&world, &format!("a{number}.csv"), &format!("x,{value}"));
        world.run("run --ldts 2024-01-01").ok();
    }

    deliver(&world, "a2.csv", "x,pot");

    world.run("run").refused(&["a2.csv", "would overwrite"]);
    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn a_changed_right_side_brings_back_no_undone_or_older_file() {
    for is_undone in [true, false] {
        let world = with_inputs(JOINED);
        deliver(&world, "names.csv", "a,tea / b,pot");
        for (number, key) in [(1, "a"), (2, "b")] {
            world.write(&format!("keys{number}.csv"), format!("k\n{key}\n"));
            world.run("run").ok();
        }
        if is_undone {
            world.run("undo 2 --yes").ok();
        } else {
            std::fs::remove_file(world.path("keys2.csv")).unwrap();
        }

        deliver(&world, "names.csv", "a,mug / b,cup");
        world.run("run").ok();

        assert_eq!(
            history(&world),
            if is_undone { "tea; mug" } else { "tea; pot" }
        );
    }
}

#[test]
fn a_correction_needs_all_files_of_its_load() {
    let world = with_inputs(APPENDED);
    deliver(&world, "a1.csv", "x,tea");
    deliver(&world, "a2.csv", "y,oops");
    world.run("run").ok();
    deliver(&world, "a2.csv", "y,mug");

    std::fs::rename(world.path("a1.csv"), world.path("done.csv")).unwrap();
    world
        .run("load src a=a2.csv --replace")
        .ends(2, &["a=a1.csv"]);
    world.run("load src a=done.csv a=a2.csv --replace").ok();

    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn an_undone_right_side_is_refused_until_it_is_corrected() {
    let world = with_inputs(JOINED);
    world.write("keys1.csv", "k\na\n");
    for names in ["a,tea / b,pot", "a,oops / b,oops"] {
        deliver(&world, "names.csv", names);
        world.run("run").ok();
    }
    world.run("undo 2 --yes").ok();

    world.write("keys2.csv", "k\nb\n");
    world
        .run("run")
        .refused(&["bring back load 2", "names.csv"]);
    world.run("status").ends(4, &["names.csv"]);
    assert_eq!(history(&world), "tea");

    std::fs::remove_file(world.path("keys2.csv")).unwrap();
    deliver(&world, "names.csv", "a,mug / b,pot");
    world.run("run").ok();
    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn a_corrected_right_side_takes_no_other_loads_files_with_it() {
    let world = with_inputs(JOINED);
    world.write("keys1.csv", "k\na\n");
    deliver(&world, "names.csv", "a,oops / b,pot");
    world.run("run --ldts 2024-01-01").ok();
    world.write("keys2.csv", "k\nb\n");
    deliver(&world, "names.csv", "a,tea / b,pot");
    let correct = "load src names=names.csv --replace --ldts 2024-01-01";

    world.run(correct).ends(2, &["keys2.csv", "keys=keys1.csv"]);

    world.run(&format!("{correct} keys=keys1.csv")).ok();
    assert_eq!(history(&world), "tea");
    world.run("run").ok();
    assert_eq!(history(&world), "tea; pot");
}

#[test]
fn a_correction_of_one_input_takes_no_other_file_that_its_pattern_finds() {
    let world = with_inputs("files: 'a*.csv'");
    deliver(&world, "a1.csv", "a,oops");
    world.run("run --ldts 2024-01-01").ok();
    deliver(&world, "a1.csv", "a,tea");
    let correct = "load src --replace --ldts 2024-01-01";
    world.run(correct).ok();

    deliver(&world, "a2.csv", "b,pot");
    world.run(correct).ends(2, &["a2.csv", "src=a1.csv"]);
    deliver(&world, "a1.csv", "a,mug");
    world.run(&format!("{correct} src=a1.csv")).ok();

    assert_eq!(history(&world), "mug");
}
