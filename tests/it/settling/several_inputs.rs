//! The undated files of a delta with several inputs are each loaded once.

use super::{assert_run_does_nothing, deliver, history};
use crate::support::{Things, World};

fn with_inputs(settings: &str) -> World {
    Things::default()
        .delivery("delta")
        .setting(settings)
        .world()
}

#[test]
fn a_new_file_brings_no_old_one_with_it() {
    let world = with_inputs("inputs: { a: { files: 'a*.csv' }, b: { files: 'b*.csv' } }");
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
    let world = with_inputs(
        "inputs: { keys: { files: 'keys*.csv' }, names: { files: names.csv } }, \
         join: { left: keys, right: names, on: [k] }",
    );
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
