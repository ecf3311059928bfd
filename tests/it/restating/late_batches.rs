//! A batch that comes after a later one takes its place in history.

use super::deliver;
use crate::support::{SALES, Sales, Things, World};

#[test]
fn a_late_snapshot_gives_the_counter_records_of_the_right_order() {
    let world = World::new(SALES);
    deliver(&world, 1, "a,p,10");
    deliver(&world, 3, "a,p,10 / b,p,5");
    world.run("run").ok();

    deliver(&world, 2, "a,p,12 / b,p,5");
    world.run("run").ends(0, &["late"]);

    assert_eq!(
        world.q("select ldts, price::int, counter from link_sale where load_id > 0 order by 1, 2"),
        "t1 10 1; t2 5 1; t2 10 -1; t2 12 1; t3 10 1; t3 12 -1"
    );
    assert_eq!(world.q("select ldts from hub_customer where c = 'b'"), "t2");
    world.verify();
}

#[test]
fn a_later_row_that_changed_nothing_counts_again_after_a_late_delta() {
    let world = Things::default().delivery("delta").world();
    world.load("src", 1, "k,v / a,red / b,red").ok();
    world.load("src", 3, "k,v / a,red").ok();
    std::fs::remove_file(world.path("day3.csv")).unwrap();

    world
        .load("src", 2, "k,v / a,blue / b,blue")
        .refused(&["--late"]);
    world.load("src --late", 2, "k,v / a,blue / b,blue").ok();

    assert_eq!(
        world.q("select k, v, ldts, ledts from sat_thing_history order by 1, 3"),
        "a red t1 t2; a blue t2 t3; a red t3 open; b red t1 t2; b blue t2 open"
    );
    world.verify();
}

#[test]
fn a_late_batch_of_another_scope_does_not_have_the_last_word() {
    let world = Things::default().setting("scope: v").world();
    world.load("src", 1, "k,v / a,north").ok();
    world.load("src", 5, "k,v / a,north").ok();

    world.load("src --late", 3, "k,v / a,south").ok();

    assert_eq!(
        world.q("select v from sat_thing_history order by ldts"),
        "north; south; north"
    );
}

#[test]
fn a_source_can_refuse_all_late_batches() {
    let world = Sales::default().setting("on_late: refuse").world();
    deliver(&world, 3, "a,p,3");
    world.run("run").ok();
    let before = world.state();

    deliver(&world, 2, "a,p,2");
    world.run("run").refused(&["on_late"]);
    world
        .run("load pos pos_2024-01-02.csv --late")
        .refused(&["on_late"]);

    assert_eq!(world.state(), before);
}

#[test]
fn a_late_batch_that_contradicts_a_later_one_is_refused_naming_both() {
    for setting in ["on_bad_row: refuse", "on_bad_row: quarantine"] {
        let link = "kind: transactional, columns: [price]";
        let world = Sales::default().setting(setting).link(link).world();
        deliver(&world, 3, "a,p,3");
        world.run("run").ok();
        let before = world.state();

        deliver(&world, 2, "a,p,2");
        world
            .run("run")
            .refused(&["pos_2024-01-02.csv", "load 1 of 2024-01-03"]);

        assert_eq!(world.state(), before);
        assert_eq!(world.q("select count(*) from journal"), "1");
    }
}

#[test]
fn one_batch_of_a_delta_source_can_be_a_snapshot() {
    let world = Things::default().delivery("delta").world();
    world.load("src", 1, "k,v / a,1 / b,1").ok();

    world.load("src --as-snapshot", 3, "k,v / a,1").ok();
    world.load("src --late", 2, "k,v / c,1").ok();

    assert_eq!(world.q("select k from sat_thing_current"), "a");
    assert_eq!(world.csv("export src"), "k,v / a,1");
    world.verify();
}
