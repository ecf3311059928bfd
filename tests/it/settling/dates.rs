//! Which load date a delivery gets, and that it gets only one.

use super::{assert_run_does_nothing, deliver, history, things};
use crate::support::{Things, World};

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
fn a_time_zone_that_changes_the_rows_too_does_not_load_a_file_again() {
    let world = Things::default()
        .setting("files: in.csv, ldts: at, timezone: UTC")
        .columns("k: text, v: text, at: timestamptz")
        .world();
    world.write("in.csv", "k,v,at\na,tea,2024-03-01 10:00\n");
    world.run("run").ok();

    world.edit("UTC", "America/New_York");

    world.run("run").refused(&["load 1", "another date"]);
}

#[test]
fn a_pattern_that_gives_old_files_later_dates_loads_none_of_them_again() {
    let world = things("delta", "in/{ldts}/*.csv");
    for day in 1..=3 {
        deliver(
            &world,
            &format!("in/2024-01-0{day}/2024-02-0{day}.csv"),
            &format!("a,{day}"),
        );
    }
    world.run("run").ok();

    world.edit("{ldts}/*.csv", "*/{ldts}.csv");

    world.run("run").refused(&["load 1", "another date"]);
    assert_eq!(history(&world), "1; 2; 3");
}

#[test]
fn a_second_run_with_the_same_date_goes_on_after_the_first() {
    let world = things("delta", "in*.csv");
    deliver(&world, "in1.csv", "a,tea");
    deliver(&world, "in2.csv", "a,mug");
    world.run("run --ldts 2024-01-01").ok();

    deliver(&world, "in3.csv", "a,tea");
    world.run("run --ldts 2024-01-01").ok();

    assert_eq!(history(&world), "tea; mug; tea");
    assert_run_does_nothing(&world);
}

#[test]
fn two_regions_of_a_program_may_share_the_date_of_a_run() {
    let world = Things::default()
        .delivery("delta")
        .setting("command: [cat, '${region}.csv']")
        .world();
    deliver(&world, "north.csv", "a,tea");
    deliver(&world, "south.csv", "b,mug");

    for region in ["north", "south", "north", "south"] {
        world
            .run(&format!("run --ldts 2024-01-01 --var region={region}"))
            .ok();
    }

    assert_eq!(history(&world), "tea; mug");
    assert_eq!(world.q("select count(*) from loads"), "2");
}
