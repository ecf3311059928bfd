//! Runs that overlap, rehearse, wait or find nothing.

use super::{deliver, history, things};
use crate::support::{Run, Session, Things, wait_until};

#[test]
fn overlapping_runs_load_each_file_once() {
    let world = things("delta", "in*.csv");
    for number in 1..=3 {
        deliver(&world, &format!("in{number}.csv"), &format!("a,{number}"));
    }
    world.run("migrate").ok();

    // Both have seen all three files before either has loaded one.
    let (first, holder): (_, Session) = world.stall("sat_thing", &mut world.command("run"));
    let second = world.command("run").spawn().unwrap();
    wait_until("both runs wait", || world.waiting() > 1);
    drop(holder);
    Run::wait(first).ok();
    Run::wait(second).ok();

    assert_eq!(history(&world), "1; 2; 3");
    assert_eq!(world.q("select count(*) from loads"), "3");
}

#[test]
fn a_dry_run_says_what_the_run_would_do() {
    let world = things("snapshot", "{ldts}.csv");
    deliver(&world, "2024-01-01.csv", "a,tea / b,pot");
    deliver(&world, "2024-01-02.csv", "a,mug / b,pot");
    deliver(&world, "2024-01-03.csv", "a,mug / a,cup");
    deliver(&world, "2024-01-04.csv", "a,mug");
    let messages = [
        "2024-01-03.csv:3",
        "held back by the failure before it: 2024-01-04.csv",
    ];

    let rehearsed = world.run("run --dry-run --format csv").ends(1, &messages);
    assert_eq!(
        world.q("select count(*) from pg_namespace where nspname = 'vault'"),
        "0"
    );
    let real = world.run("run --format csv").ends(1, &messages);

    assert!(
        real.contains("2,src,2024-01-02T00:00:00Z,sat_thing,1"),
        "{real}"
    );
    assert_eq!(rehearsed, real.replace(",loaded,", ",pending,"));
}

#[test]
fn a_folder_that_does_not_exist_is_a_usage_error() {
    for files in ["inbox/{ldts}.csv", "inbox/*/in.csv", "inbox/in.csv"] {
        let world = things("snapshot", files);

        world.run("run").ends(2, &["inbox", "does not exist"]);
        std::fs::create_dir(world.path("inbox")).unwrap();
        world.run("run").ends(0, &["nothing to load"]);
    }
}

#[test]
fn an_undated_file_that_waits_fails_the_run_once_a_later_one_is_complete() {
    let world = things("delta, ready: '{file}.done'", "in*.csv");
    for number in 1..=3 {
        deliver(&world, &format!("in{number}.csv"), &format!("a,{number}"));
    }
    world.write("in1.csv.done", "");
    world.run("run").ends(0, &["waits for", "in2.csv.done"]);

    world.write("in3.csv.done", "");
    world
        .run("run")
        .refused(&["in2.csv.done", "holds back", "in3.csv"]);
    world.run("status").ends(4, &["holds back"]);
    assert_eq!(history(&world), "1");

    world.write("in2.csv.done", "");
    world.run("run").ok();
    assert_eq!(history(&world), "1; 2; 3");
}

#[test]
fn a_source_needs_attention_while_its_newest_load_has_no_good_row() {
    let world = Things::default()
        .delivery("delta")
        .setting("files: 'in*.csv', on_bad_row: quarantine")
        .columns("k: text, v: integer")
        .world();
    deliver(&world, "in1.csv", "a,tea");
    world.run("run").ends(4, &["quarantined"]);
    world.run("status").ends(4, &["quarantined"]);

    deliver(&world, "in2.csv", "a,1");
    world.run("run").ok();
    world.run("status").ok();
}

#[test]
fn a_loaded_file_that_is_renamed_without_its_marker_holds_nothing_back() {
    let world = things("delta, ready: '{file}.done'", "in*.csv");
    deliver(&world, "in1.csv", "a,tea");
    world.write("in1.csv.done", "");
    world.run("run").ok();
    std::fs::rename(world.path("in1.csv"), world.path("in1_loaded.csv")).unwrap();

    deliver(&world, "in2.csv", "a,mug");
    world.write("in2.csv.done", "");
    world.run("run").ok();

    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn one_regions_success_does_not_hide_the_failure_of_another() {
    for input in ["command: [cat, '${region}.csv']", "files: '${region}.csv'"] {
        let world = Things::default().delivery("delta").setting(input).world();
        world.write("north.csv", "k,v\n,tea\n");
        deliver(&world, "south.csv", "b,mug");
        world.run("run --var region=north").ends(1, &[]);
        world.run("run --var region=south").ok();

        world
            .run("status --var region=north")
            .ends(4, &["same variables"]);
        world.run("status").ends(4, &["same variables"]);
        world.run("status --var region=south").ok();

        deliver(&world, "north.csv", "a,tea");
        world.run("run --var region=north").ok();
        world.run("status --var region=north").ok();
    }
}
