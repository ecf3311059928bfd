//! Files that are resent, touched, moved or renamed.

use super::{assert_run_does_nothing, deliver, history, things};
use crate::support::Things;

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
fn a_file_that_is_resent_is_compared_with_that_of_its_own_folder() {
    let world = things("delta", "${SHOP}/*.csv");
    deliver(&world, "north/in.csv", "a,tea");
    deliver(&world, "south/in.csv", "a,mug");
    world.run("run --var SHOP=north").ok();
    world.run("run --var SHOP=south").ok();

    deliver(&world, "north/in.csv", "a,tea");
    world.run("run --var SHOP=north").ok();

    assert_eq!(history(&world), "tea; mug");
}

#[test]
fn each_nights_file_may_be_archived_under_one_name() {
    let world = things("delta", "*.csv");

    for value in ["tea", "mug", "pot"] {
        deliver(&world, "day.csv", &format!("a,{value}"));
        world.run("run").ok();
        std::fs::rename(world.path("day.csv"), world.path("previous.csv")).unwrap();
    }
    world.run("run").ok();

    assert_eq!(history(&world), "tea; mug; pot");
    assert_eq!(world.q("select count(*) from loads"), "3");
}
