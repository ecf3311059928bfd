//! Folders as Spark and its kin write them.

use crate::support::files::{gzipped, parquet};
use crate::support::s3::S3;
use crate::support::{Things, World};

const CURRENT: &str = "select k, v from sat_thing_current order by 1";

fn lake(settings: &str) -> World {
    Things::default().setting(settings).world()
}

fn part() -> Vec<u8> {
    parquet(&[
        ("k", "STRING", vec!["A".into()]),
        ("v", "STRING", vec!["x".into()]),
    ])
}

#[test]
fn the_files_of_a_table_with_a_log_are_refused() {
    for (log, name) in [
        ("t/_delta_log/00000000000000000000.json", "Delta"),
        ("t/metadata/v1.metadata.json", "Iceberg"),
        ("t/.hoodie/hoodie.properties", "Hudi"),
    ] {
        let world = lake("files: 't/*/part-*'");
        world.write("t/year=2024/part-0.parquet", part());
        world.write(log, "{}");

        world.run("run").refused(&[name, "`command`"]);
        world
            .run("load src t/year=2024/part-0.parquet")
            .refused(&[name]);
        std::fs::remove_file(world.path(log)).unwrap();
        world.run("run").ok();
    }
}

#[test]
fn so_are_those_in_a_bucket() {
    let Some(s3) = S3::start() else { return };
    let world = lake("files: 's3://lake/t/*/part-*'");
    s3.put("t/year=2024/part-0.parquet", part());
    s3.run(&world, "run --dry-run").ok();

    s3.put("t/_delta_log/00000000000000000000.json", "{}");
    s3.run(&world, "run").refused(&["Delta"]);
}

#[test]
fn a_time_in_a_folders_name_may_be_escaped_and_is_never_passed_over() {
    let world = lake("files: 'lake/at={ldts}/*.csv'");
    world.write("lake/at=2024-01-01 06%3A30%3A00/a.csv", "k,v\nA,1\n");
    world.write("lake/at=2024-01-02%2007%3A00%3A05.25/a.csv", "k,v\nA,2\n");

    world.run("run").ok();
    assert_eq!(
        world.q("select ldts at time zone 'UTC' from loads order by 1"),
        "2024-01-01 06:30:00; 2024-01-02 07:00:05.25"
    );

    world.write("lake/at=1704240000/a.csv", "k,v\nA,3\n");
    world.run("run").refused(&["no date"]);
}

#[test]
fn markers_and_empty_parts_are_no_data() {
    for (ready, markers) in [
        ("lake/{ldts}/DONE", &["DONE", "_SUCCESS"][..]),
        ("{file}.ok", &["a.csv.ok", "b.csv.ok", "c.csv.gz.ok"]),
    ] {
        let world = lake(&format!("files: 'lake/{{ldts}}/*', ready: '{ready}'"));
        world.write("lake/2024-01-01/a.csv", "");
        world.write("lake/2024-01-01/b.csv", "k,v\nA,1\n");
        world.write("lake/2024-01-01/c.csv.gz", gzipped(""));
        for marker in markers {
            world.write(&format!("lake/2024-01-01/{marker}"), "");
        }

        world.run("run").ok();
        assert_eq!(world.q(CURRENT), "A 1");
    }
}

#[test]
fn an_empty_part_with_no_marker_may_be_a_failed_copy() {
    let world = lake("files: 'lake/{ldts}/*'");
    world.write("lake/2024-01-01/a.csv", "");
    world.write("lake/2024-01-01/b.csv", "k,v\nA,1\n");

    world.run("run").refused(&["a.csv", "empty"]);
}

#[test]
fn a_member_that_one_part_lacks_is_null_if_another_has_it() {
    let world = lake("files: 'lake/{ldts}/*'");
    world.write("lake/2024-01-01/a.json", r#"{"k": "A"}"#);
    world.write("lake/2024-01-01/b.json", r#"{"k": "B"}"#);
    world.write("lake/2024-01-01/c.jsonl", "");
    world.run("run").refused(&["lacks `v`"]);

    world.write("lake/2024-01-01/d.json", r#"{"k": "C", "v": "x"}"#);
    world.run("run").ok();
    assert_eq!(world.q(CURRENT), "A ∅; B ∅; C x");
}

#[test]
fn objects_that_are_all_skipped_lack_no_column() {
    let world = Things::default()
        .delivery("delta")
        .setting("skip: { column: type, matches: STATE }")
        .columns("type: text, k: { path: /record/id }, v: text")
        .world();

    world.load("src", 1, r#"{"type": "STATE"}"#).ok();
    assert_eq!(world.q("select rows_read, rows_skipped from loads"), "0 1");
    world
        .load("src", 2, r#"{"type": "STATE"} / {"type": "RECORD"}"#)
        .refused(&["/record/id"]);
}

#[test]
fn an_empty_file_with_its_marker_still_needs_its_trailer() {
    let world = Things::default()
        .delivery("delta")
        .setting("files: 'in_*.csv', ready: '{file}.done', totals: { column: k, matches: Total }")
        .world();
    world.write("in_1.csv", "");
    world.write("in_1.csv.done", "");

    world.run("run").refused(&["no trailer"]);
}

#[test]
fn folders_give_the_date_and_fill_a_column() {
    let world = Things::default()
        .setting("files: 'lake/{ldts}/v={v}/*.csv'")
        .world();
    world.write("lake/2024/03/01/v=north/part-0.csv", "k\nA\n");
    world.write("lake/2024/03/01/v=south/part-0.csv", "k\nB\n");

    world.run("run").ok();

    assert_eq!(
        world.q("select k, v, extract(month from ldts) from sat_thing_current order by 1"),
        "A north 3; B south 3"
    );
}
