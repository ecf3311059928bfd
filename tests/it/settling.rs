//! Each delivery is settled once, however often it is found, resent or moved.

use crate::support::{Run, Session, Things, World, wait_until};

/// A key with a value, from files that fit `files`.
fn things(delivery: &str, files: &str) -> World {
    World::new(&format!(
        "
sources:
  src: {{ delivery: {delivery}, files: '{files}', columns: {{ k: text, v: text }} }}
hubs: {{ thing: {{ key: k }} }}
satellites:
  thing: {{ of: thing, from: src, columns: [v] }}
"
    ))
}

fn deliver(world: &World, name: &str, rows: &str) {
    world.write(name, format!("k,v\n{}\n", rows.replace(" / ", "\n")));
}

fn history(world: &World) -> String {
    world.q("select v from sat_thing_history order by ldts, k")
}

#[track_caller]
fn assert_run_does_nothing(world: &World) {
    let recorded = || world.state() + &world.q("select count(*) from retries");
    let before = recorded();

    world.run("run").ends(0, &["nothing to load"]);

    assert_eq!(recorded(), before);
}

#[test]
fn the_same_bytes_under_a_new_name_are_a_batch_that_is_loaded_once() {
    let world = things("delta", "in*.csv");
    deliver(&world, "in1.csv", "a,tea");
    deliver(&world, "in2.csv", "a,tea");
    deliver(&world, "in3.csv", "a,mug");

    world.run("run").ok();

    assert_run_does_nothing(&world);
    assert_eq!(history(&world), "tea; mug");
    assert_eq!(world.q("select count(*) from loads"), "3");
}

#[test]
fn a_file_that_is_resent_in_another_spelling_is_recorded_as_a_retry() {
    for (files, first, second) in [
        ("in*.csv", "in1.csv", "in2.csv"),
        ("{ldts}*.csv", "2024-01-01.csv", "2024-01-02.csv"),
    ] {
        let world = things("delta", files);
        deliver(&world, first, "a,tea / b,pot");
        deliver(&world, second, "a,mug");
        world.run("run").ok();

        std::fs::remove_file(world.path(first)).unwrap();
        deliver(
            &world,
            &first.replace("01.csv", "01_again.csv"),
            "b,pot / a,tea",
        );
        world.run("run").ok();

        assert_eq!(world.q("select load_id from retries"), "1");
        assert_run_does_nothing(&world);
        assert_eq!(history(&world), "tea; pot; mug");
    }
}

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
fn moving_the_files_to_another_folder_replays_nothing() {
    for (delivery, name) in [
        ("delta", "*/in.csv"),
        ("snapshot", "*/in.csv"),
        ("delta", "{ldts}/in.csv"),
    ] {
        let world = things(delivery, &format!("old/{name}"));
        deliver(&world, "old/2024-01-01/in.csv", "a,tea");
        deliver(&world, "old/2024-01-02/in.csv", "b,mug");
        world.run("run").ok();

        std::fs::rename(world.path("old"), world.path("new")).unwrap();
        world.edit("old/", "new/");

        assert_run_does_nothing(&world);
    }
}

#[test]
fn a_run_does_not_put_its_old_file_back_over_one_that_was_loaded_by_hand() {
    for delivery in ["delta", "snapshot"] {
        let world = things(delivery, "in.csv");
        deliver(&world, "in.csv", "a,tea");
        world.run("run").ok();
        deliver(&world, "fixed/in.csv", "a,mug");
        world.run("load src fixed/in.csv").ok();
        assert_run_does_nothing(&world);

        deliver(&world, "in.csv", "a,tea");

        assert_run_does_nothing(&world);
    }
}

#[test]
fn numbers_in_names_sort_as_numbers() {
    let world = things("delta", "in*.csv");
    deliver(&world, "in8.csv", "a,tea");
    deliver(&world, "in12.csv", "a,mug");
    deliver(&world, "in101.csv", "a,tea");

    world.run("run").ok();

    assert_eq!(history(&world), "tea; mug; tea");
}

#[test]
fn a_changed_or_late_file_may_not_overwrite_a_later_one_of_its_series() {
    let world = things("delta", "in*.csv");
    deliver(&world, "in2.csv", "a,tea / b,pto");
    deliver(&world, "in3.csv", "a,mug");
    world.run("run").ok();

    deliver(&world, "in2.csv", "a,tea / b,pot");
    world
        .run("run")
        .refused(&["in2.csv", "later in3.csv", "k=\"a\""]);
    deliver(&world, "in2.csv", "b,pot");
    world.run("run").ok();

    deliver(&world, "in1.csv", "a,cup");
    world.run("run").refused(&["in1.csv", "later in3.csv"]);
    assert_eq!(world.csv("export src"), "k,v / a,mug / b,pot");

    world.run("load src in1.csv").ok();
    assert_run_does_nothing(&world);
}

#[test]
fn sources_that_a_run_dates_by_the_clock_share_that_date() {
    let world = World::new(
        "
sources:
  shop: { delivery: snapshot, files: shop.csv, columns: { k: text } }
  web: { delivery: snapshot, query: select 'a' as k, columns: { k: text } }
  feed: { delivery: delta, files: 'feed*.csv', columns: { k: text } }
hubs: { thing: { key: k, from: [shop, web, feed] } }
",
    );
    for name in ["shop.csv", "feed1.csv", "feed2.csv"] {
        world.write(name, "k\na\n");
    }

    world.run("run").ok();

    let ranks =
        world.q("select source, dense_rank() over (order by ldts) from loads order by 2, 1");
    assert_eq!(ranks, "feed 1; shop 1; web 1; feed 2");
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
fn folders_that_a_variable_names_may_each_bring_a_scope_under_one_file_name() {
    let world = things("snapshot, scope: [v]", "${SHOP}/{ldts}.csv");
    deliver(&world, "north/2024-01-01.csv", "a,north");
    deliver(&world, "south/2024-01-01.csv", "b,south");

    for shop in ["north", "south", "north"] {
        world.run(&format!("run --var SHOP={shop}")).ok();
    }

    assert_eq!(world.q("select count(*) from loads"), "2");
}

#[test]
fn a_file_that_was_only_touched_is_hashed_once() {
    let world = Things::default().setting("files: 'd_{ldts}.csv'").world();
    world.write("d_2024-03-01.csv", "k,v\nA,1\n");
    world.run("run").ok();

    world.write("d_2024-03-01.csv", "k,v\nA,1\n");
    world.run("run").ok();
    let version = "select xmin from file_digests";
    let recorded = world.q(version);
    world.run("run").ok();

    assert_ne!(recorded, "");
    assert_eq!(world.q(version), recorded);
}

#[test]
fn the_same_bytes_are_other_rows_if_the_path_fills_a_column_otherwise() {
    let world = things("snapshot, scope: [k]", "k={k}/{ldts}.csv");

    for shop in ["north", "south"] {
        world.write(&format!("k={shop}/2024-01-01.csv"), "v\ntea\n");
        world.run("run").ok();
    }

    assert_eq!(world.csv("export src"), "k,v / north,tea / south,tea");
    assert_run_does_nothing(&world);
}

#[test]
fn a_file_that_is_moved_to_another_value_of_a_column_is_no_retry() {
    let moved = |files: &str| {
        let world = things("delta", files);
        world.write("k=a/2024-01-01.csv", "v\ntea\n");
        world.run("run").ok();
        std::fs::rename(world.path("k=a"), world.path("k=b")).unwrap();
        world
    };

    let dated = moved("k={k}/{ldts}.csv");
    dated.run("run").refused(&["load 1 has this load date"]);

    let undated = moved("k={k}/*.csv");
    undated.run("undo 1 --yes").ok();
    undated.run("run").ok();
    assert_eq!(undated.csv("export src"), "k,v / b,tea");

    std::fs::rename(
        undated.path("k=b/2024-01-01.csv"),
        undated.path("k=b/old.csv"),
    )
    .unwrap();
    undated.run("run").ok();
    assert_eq!(undated.q("select count(*) from retries"), "1");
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
fn files_that_the_clock_has_dated_are_not_loaded_again_under_the_dates_in_their_names() {
    let world = things("delta", "in_*.csv");
    deliver(&world, "in_2024-01-01.csv", "a,tea");
    deliver(&world, "in_2024-01-02.csv", "b,mug");
    world.run("run").ok();
    world.edit("in_*", "in_{ldts}");

    world.run("run").refused(&["load 1", "another date"]);
    std::fs::remove_file(world.path("in_2024-01-01.csv")).unwrap();
    world.run("run").refused(&["load 2", "another date"]);
    world.run("undo 2 --yes").ok();
    world.run("run").refused(&["bring back load 2"]);
    world.run("load src in_2024-01-02.csv").ok();

    assert_run_does_nothing(&world);
    assert_eq!(history(&world), "mug; tea");
}

#[test]
fn the_same_bytes_on_the_same_day_of_another_month_are_a_new_batch() {
    let world = things("snapshot", "{ldts}/in.csv");
    deliver(&world, "2024/01/05/in.csv", "a,tea");
    deliver(&world, "2024/02/05/in.csv", "a,tea");

    world.run("run").ok();

    assert_eq!(world.q("select count(*) from loads"), "2");
}

#[test]
fn another_time_zone_does_not_load_the_batches_of_a_column_again() {
    for zone in ["Europe/Berlin", "America/New_York"] {
        let world = Things::default()
            .setting("files: in.csv, ldts: at")
            .columns("k: text, v: text, at: timestamp")
            .world();
        world.write(
            "in.csv",
            "k,v,at\na,tea,2024-03-01 10:00\na,mug,2024-03-02 10:00\na,mug,2024-03-03 10:00\n",
        );
        world.run("run").ok();
        world.edit("ldts: at", &format!("ldts: at, timezone: {zone}"));

        world
            .run("run")
            .refused(&["load 1", "another date", "timezone"]);
        assert_eq!(world.q("select count(*) from loads"), "3");

        for load in [3, 2, 1] {
            world.run(&format!("undo {load} --yes")).ok();
        }
        world.run("load src in.csv").ok();
        assert_run_does_nothing(&world);
        assert_eq!(history(&world), "tea; mug");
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
fn the_files_of_a_snapshot_stay_settled_when_the_source_becomes_a_delta() {
    for (is_undone, expected) in [(true, "cup"), (false, "tea; mug; cup")] {
        let world = things("snapshot", "in*.csv");
        deliver(&world, "in1.csv", "a,tea");
        deliver(&world, "in2.csv", "b,mug");
        world.run("run").ok();
        if is_undone {
            world.run("undo 1 --yes").ok();
        }

        world.edit("snapshot", "delta");
        deliver(&world, "in3.csv", "c,cup");
        world.run("run").ok();

        assert_eq!(history(&world), expected);
        assert_eq!(
            world.q("select count(*) from loads where action = 'load'"),
            "2"
        );
    }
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
