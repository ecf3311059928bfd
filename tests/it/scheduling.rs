//! What a scheduler needs: each batch's outcome, the sources' freshness, and the right database.

use std::collections::BTreeSet;

use crate::support::{Run, Things, World};

const TWO_SOURCES: &str = "
sources:
  s: { files: 's_{ldts}.csv', delivery: snapshot, columns: { k: integer, v: text } }
  t: { files: 't_{ldts}.csv', delivery: snapshot, columns: { k: integer } }
hubs: { k: { key: k, from: t } }
satellites: { a: { of: k, from: s, columns: [v] } }
";

/// Each batch's source, day and status.
fn statuses(json: &str) -> Vec<String> {
    let rows: Vec<serde_json::Value> = serde_json::from_str(json).unwrap();
    let status = |row: &serde_json::Value| {
        let text = |name: &str| row[name].as_str().unwrap();
        format!(
            "{} {} {}",
            text("source"),
            &text("ldts")[8..10],
            text("status")
        )
    };

    Vec::from_iter(BTreeSet::from_iter(rows.iter().map(status)))
}

#[test]
fn every_batch_has_a_status_for_a_program() {
    let world = World::new(TWO_SOURCES);
    world.write("s_2024-03-01.csv", "k,v\n1,x\n");
    for (day, key) in [(1, "1"), (2, "x"), (3, "1")] {
        world.write(&format!("t_2024-03-0{day}.csv"), format!("k\n{key}\n"));
    }

    world.run("run s --no-migrate").ends(2, &["migrate"]);
    assert_eq!(
        statuses(&world.run("run s --dry-run --format json").ok()),
        ["s 01 pending"]
    );
    assert_eq!(
        statuses(&world.run("run t --format json").ends(1, &[])),
        ["t 01 loaded", "t 02 refused", "t 03 held"]
    );
}

#[test]
fn a_source_that_has_skipped_a_day_or_stopped_needs_attention() {
    let world = Things::default()
        .setting("files: 's_{ldts}.csv', every: 1d")
        .world();
    let day = |ago: u32| world.q(&format!("select (now() at time zone 'UTC')::date - {ago}"));
    let deliver = |ago| world.write(&format!("s_{}.csv", day(ago)), "k,v\nA,1\n");

    deliver(3);
    world.run("run").ends(4, &["overdue"]);
    deliver(2);
    deliver(0);
    world.run("run").ends(4, &[&day(1)]);
    assert!(world.run("status").ends(4, &[]).contains(&day(1)));

    deliver(1);
    world.run("run").ok();
    world.run("status").ok();
}

#[test]
fn a_refused_change_stops_only_the_sources_that_feed_its_table() {
    let world = World::new(TWO_SOURCES);
    world.write("s_2024-03-01.csv", "k,v\n1,7\n");
    world.run("run").ok();

    world.edit("v: text", "v: integer");
    world.write("s_2024-03-02.csv", "k,v\n1,8\n");
    world.write("t_2024-03-02.csv", "k\n2\n");

    world.run("run").ends(2, &["sat_a", "rebuild"]);
    world.run("status s").ends(4, &["sat_a"]);
    assert_eq!(world.q("select source from loads order by load_id"), "s; t");
}

#[test]
fn a_model_that_names_its_database_starts_no_private_one() {
    let world = World::new(&format!("database: ${{WAREHOUSE}}\n{TWO_SOURCES}"));
    world.write("t_2024-03-01.csv", "k\n1\n");

    Run::of(world.command("run").env_remove("RAWVAULT_DB")).ends(2, &["WAREHOUSE"]);
    Run::of(
        world
            .command("run --schema other")
            .env_remove("RAWVAULT_DB")
            .env("WAREHOUSE", &world.url),
    )
    .ok();

    assert_eq!(world.q("select count(*) from other.loads"), "1");
}

#[test]
fn dbt_gets_each_table_and_view_with_its_freshness() {
    let world = Things::default()
        .setting("every: 1d")
        .columns("k: text, v: { description: 'A {value}' }")
        .world();

    let sources = world.run("check --dbt").ok();

    for part in [
        "name: \"sat_thing_current\"",
        "warn_after: { count: 2880, period: minute }",
        "A {{ '{' }}value}",
    ] {
        assert!(sources.contains(part), "{part}\n{sources}");
    }
}

#[test]
fn a_source_that_fails_again_in_the_same_way_needs_attention_again() {
    let world = World::new(
        "
sources: { s: { delivery: delta, query: select k from public.feed, columns: { k: text } } }
hubs: { k: { key: k, from: s } }",
    );
    world.run("migrate").ok();
    world.run("run").ends(2, &["feed"]);

    world.q("create table public.feed as select 'A' as k");
    world.run("run").ok();
    world.run("status").ok();

    world.q("drop table public.feed");
    world.run("run").ends(2, &["feed"]);
    world.run("status").ends(4, &["since its last failure"]);
}
