//! Undated files that come out of order, or again under another name.

use std::time::{Duration, SystemTime};

use crate::support::{Things, World};

const CURRENT: &str = "select k, v from sat_thing_current order by 1";

fn deltas(files: &str) -> World {
    Things::default()
        .delivery("delta")
        .setting(&format!("files: '{files}'"))
        .world()
}

fn events(files: &str) -> World {
    Things::default()
        .delivery("cdc")
        .setting(&format!(
            "files: '{files}', operation: {{ column: op, delete: D, of: thing }}"
        ))
        .columns("op: { optional: true }, k: text, v: text")
        .world()
}

fn write_aged(world: &World, name: &str, text: &str, minutes: u64) {
    world.write(name, text);
    let file = std::fs::File::open(world.path(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60 * minutes))
        .unwrap();
}

fn rename(world: &World, from: &str, to: &str) {
    std::fs::rename(world.path(from), world.path(to)).unwrap();
}

#[test]
fn a_full_load_of_dms_comes_before_its_changes_and_needs_no_operation() {
    let world = events("dms/*.csv");
    world.write("dms/20240102-080000000.csv", "op,k,v\nU,A,new\nD,B,\n");
    world.write("dms/LOAD00000001.csv", "k,v\nA,old\nB,old\nC,old\n");

    world.run("run").ok();
    assert_eq!(world.q(CURRENT), "A new; C old");
    let history = world.history();
    world.run("rebuild hub_thing").ok();
    assert_eq!(world.history(), history);
}

#[test]
fn an_older_file_that_sorts_last_overwrites_nothing_and_can_be_put_in_its_place() {
    let world = events("*.csv");
    write_aged(&world, "changes_1.csv", "op,k,v\nD,B,\n", 10);
    write_aged(&world, "initial.csv", "op,k,v\nI,A,old\nI,B,old\n", 60);

    world
        .run("run")
        .refused(&["initial.csv", "changes_1.csv", "--late"]);
    world
        .run("load src initial.csv --late --ldts 2024-01-01")
        .ok();
    world.run("run").ends(0, &["nothing to load"]);
    assert_eq!(world.q(CURRENT), "A old");
}

#[test]
fn a_late_file_does_not_overwrite_what_a_later_one_has_confirmed() {
    let world = deltas("d*.csv");
    world.write("d1.csv", "k,v\nA,1\nB,1\n");
    world.write("d4.csv", "k,v\nA,1\nC,1\n");
    world.run("run").ok();

    world.write("d2.csv", "k,v\nB,2\n");
    world.run("run").ok();
    world.write("d3.csv", "k,v\nA,3\n");
    world.run("run").refused(&["d3.csv", "d4.csv"]);
    assert_eq!(world.q(CURRENT), "A 1; B 2; C 1");
}

#[test]
fn an_undone_file_does_not_return_when_it_is_renamed_or_copied() {
    let world = deltas("*.csv");
    world.write("d1.csv", "k,v\nA,right\n");
    world.write("d2.csv", "k,v\nA,wrong\n");
    world.run("run").ok();
    world.run("undo 2 --yes").ok();

    rename(&world, "d2.csv", "d2_wrong.csv");
    world.run("run").ok();
    world.write("d3.csv", "k,v\nA,wrong\n");
    world.run("run").refused(&["load 2", "undone"]);
    assert_eq!(world.q(CURRENT), "A right");

    world.run("load src d3.csv").ok();
    world.run("run").ok();
    assert_eq!(world.q(CURRENT), "A wrong");
}

#[test]
fn an_overtaken_file_does_not_return_from_another_folder_or_as_a_copy() {
    let world = deltas("${DIR}/*.csv");
    for (folder, value) in [("in/a", 1), ("in/b", 2)] {
        world.write(&format!("{folder}/d1.csv"), format!("k,v\nA,{value}\n"));
        world.run(&format!("run --var DIR={folder}")).ok();
    }

    rename(&world, "in", "old");
    for folder in ["old/a", "old/b", "old/a"] {
        world.run(&format!("run --var DIR={folder}")).ok();
    }
    world.write("copy/d1 (1).csv", "k,v\nA,1\n");
    world
        .run("run --var DIR=copy")
        .refused(&["would overwrite"]);
    assert_eq!(world.q(CURRENT), "A 2");

    // The next file of the series may really have the old value again.
    world.write("old/b/d2.csv", "k,v\nA,1\n");
    world.run("run --var DIR=old/b").ok();
    assert_eq!(world.q(CURRENT), "A 1");
}

#[test]
fn a_file_that_was_only_sorted_verifies_once_it_has_been_named_to_load() {
    let world = deltas("d_{ldts}.csv");
    world.write("d_2024-01-01.csv", "k,v\nB,2\nA,1\n");
    world.run("run").ok();

    world.write("d_2024-01-01.csv", "k,v\nA,1\nB,2\n");
    assert!(
        world
            .run("verify --files")
            .ends(1, &[])
            .contains("--replace")
    );
    world.run("load src d_2024-01-01.csv --replace").ok();
    world.run("verify --files").ok();
}

#[test]
fn names_that_do_not_sort_by_time_leave_the_order_to_the_files_times() {
    for [older, newer] in [["7f3a", "2b1c"], ["31-01-2024", "01-02-2024"]] {
        let world = Things::default()
            .delivery("delta")
            .setting("files: 'in_*.csv'")
            .world();
        world.write(&format!("in_{newer}.csv"), "k,v\nA,new\n");
        world.write(&format!("in_{older}.csv"), "k,v\nA,old\n");
        let older = std::fs::File::open(world.path(&format!("in_{older}.csv"))).unwrap();
        older.set_modified(std::time::UNIX_EPOCH).unwrap();

        world.run("run").refused(&["would overwrite"]);
        assert_eq!(world.q("select v from sat_thing_current"), "new");
    }
}
