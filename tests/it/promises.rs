//! What every load promises.

use crate::support::{Run, SALES, THINGS, Things, World};

fn numbered(keys: std::ops::Range<u32>) -> String {
    keys.fold("k,v".into(), |lines, key| format!("{lines} / {key},x"))
}

#[test]
fn a_bad_batch_names_its_first_faults_and_writes_nothing() {
    let world = World::new(SALES);

    world.load("pos", 1, "c,p,price / a,p,1").ok();
    let before = world.state();
    let lines = (0..25).fold("c,p,price / new,p,2".to_owned(), |lines, n| {
        format!("{lines} / b,p,x{n}")
    });
    let run = world.load("pos", 2, &lines);
    assert!(!run.err.contains("x20"), "{}", run.err);

    run.refused(&[
        "25 faults",
        "day2.csv:3: column `price`: \"x0\" is not a number",
        "day2.csv:22",
        "5 more",
    ]);
    assert_eq!(world.state(), before);
    assert_eq!(
        world.q("select source, ldts, inputs, reason like '%x0%' from refusals"),
        "pos t2 day2.csv t"
    );
    assert!(world.csv("loads --refused").contains("day2.csv:3"));
}

#[test]
fn the_same_batch_again_changes_nothing() {
    let world = World::new(THINGS);

    world.loads("src", "k,v", &["a,1 / b,2", "a,2 / b,2"]);
    let before = world.state();
    world
        .load("src", 1, "k,v / a,1 / b,2")
        .ends(0, &["already loaded, as load 1"]);
    world
        .load("src", 1, "v;k / 2;b / 1;a")
        .ends(0, &["already loaded"]);
    world
        .load("src", 2, "k,v / a,3")
        .refused(&["load 2", "other content", "--replace"]);
    assert_eq!(world.state(), before);

    world.load("src", 3, "k,v / a,1 / b,2").ends(0, &["load 3"]);
}

#[test]
fn under_the_clock_only_a_deltas_newest_content_is_a_retry() {
    for (delivery, loads) in [("delta", "3"), ("snapshot", "4")] {
        let world = Things::default().delivery(delivery).world();

        for value in ["1", "1", "2", "1"] {
            world.write("in.csv", format!("k,v\na,{value}\n"));
            let input = std::fs::File::open(world.path("in.csv")).unwrap();
            Run::of(world.command("load src -").stdin(input)).ok();
        }

        assert_eq!(
            world.q("select count(*) from loads where ldts > now() - interval '1 hour'"),
            loads
        );
        assert_eq!(
            world.q("select v from sat_thing_history order by ldts"),
            "1; 2; 1"
        );
    }
}

#[test]
fn batches_are_ordered_for_each_source_by_itself() {
    let world = World::new(
        "{ sources: { a: &s { delivery: snapshot, \
         columns: { k: text } }, b: *s }, hubs: { thing: { key: k, from: [a, b] } },
           satellites: { b: { of: thing, from: b } }, pits: { thing: { of: thing } } }",
    );

    world.load("a", 2, "k / x / y").ok();
    world.load("b", 1, "k / y / z").ok();

    assert_eq!(
        world.q("select k, rsrc, ldts from hub_thing where load_id > 0 order by 1"),
        "x a t2; y b t1; z b t1"
    );
    assert_eq!(
        world.q("select as_of, count(*) from pit_thing group by 1 order by 1"),
        "t1 2; t2 3"
    );
    world.verify();
}

#[test]
fn a_late_batch_is_refused_and_never_dropped() {
    let world = World::new(THINGS);

    world.load("src", 1, "k,v / a,1").ok();
    world.load("src", 3, "k,v / a,3").ok();
    world
        .load("src", 2, "k,v / a,2")
        .refused(&["load 2 of 2024-01-03", "--late"]);

    world.run("undo 2 --yes").ok();
    world.load("src", 2, "k,v / a,2").ok();
    world.load("src", 3, "k,v / a,3").ok();
    assert_eq!(
        world.q("select v, ldts, ledts from sat_thing_history order by 2"),
        "1 t1 t2; 2 t2 t3; 3 t3 open"
    );
    world.verify();
}

#[test]
fn a_snapshot_that_shrinks_by_more_than_half_is_refused() {
    let world = World::new(THINGS);

    world.load("src", 1, &numbered(0..20)).ok();
    world
        .load("src", 2, &numbered(0..9))
        .refused(&["9 rows", "20", "--allow-shrink"]);

    world.load("src", 2, &numbered(100..120)).ok();
    world.load("src", 3, &numbered(100..110)).ok();
    world.load("src", 4, &numbered(0..1)).ok();
    assert_eq!(world.q("select count(*) from sat_thing_current"), "1");
}

#[test]
fn a_dry_run_reports_and_leaves_no_trace() {
    let world = World::new(SALES);
    world.write("pos_2024-01-01.csv", "c,p,price\na,p,1\n");

    assert!(
        world
            .csv("load pos pos_2024-01-01.csv --dry-run")
            .ends_with("1,pos,2024-01-01T00:00:00Z,link_sale,1")
    );

    world
        .run("run --dry-run")
        .ends(0, &["would load pos_2024-01-01.csv"]);
    assert_eq!(
        world.q("select count(*) from pg_namespace where nspname = 'vault'"),
        "0"
    );
}

#[test]
fn a_batch_that_spills_and_splits_gives_the_same_vault() {
    let dumps = ["", "--memory 64KB --threads 3"].map(|flags| {
        let world = World::new(THINGS);

        for (n, keys) in [(1, 0..24_000), (2, 1_000..25_000)] {
            let rows: String = keys
                .map(|key| format!("{key},{:0100}\n", key % (49 + n) / 49))
                .collect();
            world
                .load_bytes(&format!("src {flags}"), n, format!("k,v\n{rows}"))
                .ok();
        }

        assert_eq!(
            world
                .q("select count(*), count(*) filter (where k::int < 1000) from sat_thing_current"),
            "24000 0"
        );
        world.verify();

        world.dump()
    });

    assert!(dumps[0] == dumps[1]);
}
