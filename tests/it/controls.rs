//! Trailers, checks and the other controls that prove a batch whole.

use crate::support::World;

const HEADER: &str = "doc,debit,credit";

fn ledger_with(controls: &str) -> World {
    World::new(&format!(
        "sources:
           s:
             delivery: snapshot
             columns: {{ doc: text, debit: 'numeric(12,2)', credit: 'numeric(12,2)' }}
             {controls}
         \nhubs: {{ doc: {{ key: doc }} }}
         \nlinks: {{ posting: {{ kind: counter, from: s, hubs: [doc], columns: [debit, credit] }} }}"
    ))
}

#[test]
fn a_trailer_must_be_there_and_agree_with_the_rows() {
    let world =
        ledger_with("totals: { column: doc, matches: 'TRAILER|END', sums: debit, rows: credit }");
    let load =
        |day, lines: &str| world.load("s", day, &format!("{HEADER} / J1,10, / J1,,10{lines}"));

    load(1, " / TRAILER,10.00,2").ok();
    load(2, "").refused(&["no trailer", "cut off"]);
    load(2, " / TRAILER,17,2").refused(&["line 4", "is 17", "add up to 10"]);
    load(2, " / END,10,3").refused(&["is 3", "number of rows is 2"]);
    load(2, " / END,10,2 / END,10,2").refused(&["lines 4 and 5"]);

    assert_eq!(
        world.q("select sum(counter), count(distinct ldts) from link_posting"),
        "2 1"
    );
}

#[test]
fn checks_and_expectations_refuse_a_batch_and_are_recorded_if_they_hold() {
    let world = ledger_with("checks: ['sum(debit) = sum(credit)']");
    let balanced = format!("{HEADER} / J1,10, / J1,,10");

    world
        .load("s", 1, &format!("{HEADER} / J1,10, / J1,,9"))
        .refused(&["sum(debit) = sum(credit)", "10.00, 9.00"]);
    world
        .load("s --expect count(*)=3", 1, &balanced)
        .refused(&["count(*)=3"]);
    world
        .load("s --expect debit=3", 1, &balanced)
        .ends(2, &["sum"]);
    world.load("s --expect count(*)=2", 1, &balanced).ok();

    assert_eq!(
        world.q("select checks from loads"),
        r#"["sum(debit) = sum(credit)", "count(*)=2"]"#
    );

    // A batch that is loaded already is held to an expectation too.
    world
        .load("s --expect count(*)=3", 1, &balanced)
        .refused(&["count(*)=3"]);

    // Rows that are as they were the day before count too.
    world
        .load("s", 2, &format!("{balanced} / J2,1,"))
        .refused(&["11.00, 10.00"]);
}

#[test]
fn max_shrink_tightens_the_guard() {
    let world = ledger_with("max_shrink: 5%");
    let postings = |count| {
        let lines = Vec::from_iter((0..count).map(|number| format!("J{number},1,")));
        format!("{HEADER} / {}", lines.join(" / "))
    };

    world.load("s", 1, &postings(100)).ok();
    world
        .load("s", 2, &postings(94))
        .refused(&["94 rows", "max_shrink"]);
    world.load("s", 2, &postings(95)).ok();
}

#[test]
fn a_satellite_is_summed_and_says_that_it_kept_a_repeat_once() {
    let world = World::new(
        "{ sources: { s: { delivery: snapshot, columns: { k: text, amount: integer } } },
           hubs: { k: { key: k } },
           satellites: { a: { of: k, from: s, columns: [amount] } } }",
    );

    world
        .load("s", 1, "k,amount / A,10 / B,5 / B,5")
        .ends(0, &["1 repeat"]);
    world.load("s", 2, "k,amount / A,12").ok();

    assert_eq!(
        world.csv("balance a --sum amount --as-of 2024-01-01"),
        "rows,amount / 2,15"
    );
    assert!(
        world
            .csv("balance a --sum amount --from 2024-01-01")
            .ends_with("amount,15,12,-15,12,-3")
    );
}
