//! Which of a key's events wins, by `order_by`.

use super::{CDC, CURRENT, HEADER, live, orders, values};

#[test]
fn the_highest_position_wins_also_if_it_changed_nothing() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,A,C,Ada,1",
            "U,3,A,C,Ada,1 / D,3,B,,,",
            "U,2,A,C,Eve,2 / I,2,B,C,Eve,2 / I,2,E,C,Eve,3",
        ],
    );

    assert_eq!(live(&world), "A C 1; E C 3");
    assert_eq!(world.q("select name from sat_customer_current"), "Ada");
    assert_eq!(world.q("select max(rows_skipped) from loads"), "2");
}

#[test]
fn the_same_holds_for_a_delta_and_is_restated() {
    let world = values("delivery: delta, order_by: at", "at: integer");

    world.loads("s", "at,k,v", &["1,A,x", "3,A,x", "2,A,y"]);
    assert_eq!(world.q(CURRENT), "A x");

    world.run("undo 2 --yes").ok();
    assert_eq!(world.q(CURRENT), "A y");

    world.load("s --late", 2, "at,k,v / 4,A,x").ok();
    assert_eq!(world.q(CURRENT), "A x");
    world.verify();
}

#[test]
fn order_by_takes_a_list_and_the_line() {
    let world = values(
        &format!("{CDC}, order_by: [at, step, $line]"),
        "op: text, at: date, step: integer",
    );

    world.loads(
        "s",
        "op,at,step,k,v",
        &["U,2024-03-01,10,A,Hull / I,2024-03-01,9,A,York / I,2024-03-01,1,B,Bath / D,2024-03-01,1,B,"],
    );
    assert_eq!(world.q(CURRENT), "A Hull");

    // Between batches the later one breaks a tie, whatever the lines.
    world
        .load(
            "s",
            2,
            "op,at,step,k,v / U,2024-03-01,1,B,Rye / U,2024-03-01,9,A,Old",
        )
        .ok();
    assert_eq!(world.q(CURRENT), "A Hull; B Rye");
    assert_eq!(world.csv("export s"), "k,v / A,Hull / B,Rye");
}

#[test]
fn log_positions_sort_as_positions_and_never_as_text() {
    let rows = "lsn,k,v / 0/10000A30,A,new / 0/FFFFF20,A,old";

    let world = values("delivery: delta, order_by: lsn", "lsn: pg_lsn");
    world.load("s", 1, rows).ok();
    assert_eq!(
        world.q("select v, lsn::text from sat_a_current"),
        "new 0/10000A30"
    );
    world.verify();

    let world = values("delivery: delta, order_by: lsn", "lsn: text");
    world.load("s", 1, rows).refused(&["`lsn`", "pg_lsn"]);
    world.load("s", 1, "lsn,k,v / 9,A,old").ok();
    world
        .load("s", 2, "lsn,k,v / 10,A,new")
        .refused(&["`lsn`", "bigint"]);
}

fn numbered(count: u32, row: impl Fn(u32) -> String) -> String {
    let rows: Vec<String> = (1..=count).map(row).collect();

    format!("op,at,k,v / {}", rows.join(" / "))
}

#[test]
fn positions_that_start_again_are_refused_until_a_snapshot_resets_them() {
    for delivery in [CDC, "delivery: delta"] {
        let world = values(
            &format!("{delivery}, order_by: at"),
            "op: text, at: integer",
        );
        let restarted = numbered(25, |n| {
            format!("U,{n},K{n},{}", if n == 1 { "old" } else { "new" })
        });

        world
            .load("s", 1, &numbered(30, |n| format!("I,900{n},K{n},old")))
            .ok();
        world
            .load("s", 2, &restarted)
            .refused(&["--as-snapshot", "--allow-stale"]);
        world.load("s --as-snapshot", 2, &restarted).ok();
        world
            .load(
                "s",
                3,
                "op,at,k,v / U,26,K1,newer / U,1,K2,stale / I,27,K30,back",
            )
            .ok();

        assert_eq!(
            world.q("select v, count(*) from sat_a_current group by 1 order by 1"),
            "back 1; new 24; newer 1"
        );
    }
}

#[test]
fn no_position_from_before_a_reset_counts_again() {
    let world = orders("");

    world
        .load("s", 1, &format!("{HEADER} / I,900,A,C1,Ada,1"))
        .ok();
    world
        .load("s --as-snapshot", 2, &format!("{HEADER} / I,1,A,C1,Ada,1"))
        .ok();
    world.write("missed.csv", format!("{HEADER}\nU,2,A,C1,Ada,9\n"));
    world.run("verify --against s missed.csv").ends(1, &[]);

    world
        .load("s", 3, &format!("{HEADER} / U,2,A,C2,Bo,1"))
        .ok();
    world
        .load("s", 4, &format!("{HEADER} / U,3,A,C1,Ada,1"))
        .ok();

    assert_eq!(live(&world), "A C1 1");
}

#[test]
fn old_events_that_come_again_are_skipped_and_others_only_if_allowed() {
    let world = values(&format!("{CDC}, order_by: at"), "op: text, at: integer");
    let batch = |at: u32| numbered(30, |n| format!("U,{at},K{n},{at}"));

    world.load("s", 1, &batch(5)).ok();
    world.load("s", 2, &batch(6)).ok();
    world.load("s", 3, &batch(5)).ends(0, &["30 rows skipped"]);
    world
        .load("s --allow-stale", 4, &batch(4))
        .ends(0, &["30 rows skipped"]);

    assert_eq!(world.q("select distinct v from sat_a_current"), "6");
}

#[test]
fn a_stale_event_still_speaks_of_a_shared_key_that_its_row_has_left() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &["I,1,A,C1,Ann,1 / U,5,A,C2,Bo,1", "U,3,A,C1,Anna,1"],
    );

    assert_eq!(
        world.q("select name from sat_customer_current order by c"),
        "Anna; Bo"
    );
}

#[test]
fn two_events_at_one_position_never_both_count() {
    let world = orders("");
    world.edit("columns: [amount] }\n  placed", "}\n  placed");

    world
        .load("s", 1, &format!("{HEADER} / I,1,A,C,Ada,1 / U,1,A,C,Ada,2"))
        .refused(&["day1.csv:2", "day1.csv:3", "$line"]);
    world
        .load("s", 1, &format!("{HEADER} / I,1,A,C,Ada,1 / U,1,A,C,Ada,1"))
        .ok();

    assert_eq!(world.q("select sum(counter) from link_sale"), "1");
}
