//! Closed periods, and the questions of a month end.

use crate::support::World;

const HEADER: &str = "doc,account,posted,debit,credit";
const JANUARY: &str = "J1,Bank,2023-12-10,100, / J1,Sales,2023-12-10,,100 / J2,Rent,2023-12-31,30,";

const MODEL: &str = "
sources:
  gl:
    delivery: snapshot
    columns: { doc: text, account: text, posted: date, debit: integer, credit: integer }
hubs: { account: { key: account } }
links:
  posting:
    kind: counter
    from: gl
    hubs: [account]
    columns: [doc, posted, debit, credit]
    measures: { amount: debit - credit }
    match: [doc, account]
    period: posted
";

/// The year 2023 is closed after the load of day 2.
fn closed_year() -> World {
    let world = World::new(MODEL);
    world.load("gl", 2, &format!("{HEADER} / {JANUARY}")).ok();

    assert_eq!(
        world.csv("close posting --through 2023-12-31"),
        "load_id,table,through,rows,amount / 2,link_posting,2023-12-31,3,30"
    );
    world
}

fn with_rent(rent: &str) -> String {
    format!("{HEADER} / J1,Bank,2023-12-10,100, / J1,Sales,2023-12-10,,100 / {rent}")
}

#[test]
fn a_back_dated_correction_lands_and_is_reported() {
    let world = closed_year();

    let next_year = format!("{HEADER} / {JANUARY} / J3,Bank,2024-01-01,7,");
    world.load("gl", 3, &next_year).ok();
    let corrected = with_rent("J2,Rent,2023-12-31,45, / J3,Bank,2024-01-01,7,");
    world.load("gl", 4, &corrected).ends(
        4,
        &["2 records", "closed through 2023-12-31", "amount 30 → 45"],
    );

    assert_eq!(
        world.csv("balance posting --since-close --by account --top 1"),
        "account,sum,opening,added,reversed,closing,net / Rent,rows,1,1,-1,1,0 / Rent,amount,30,45,-30,45,15"
    );
    let changes = world.csv("diff posting --since-close");
    assert!(
        changes.contains(" / changed,") && changes.ends_with(",15"),
        "{changes}"
    );
    assert_eq!(changes.matches(" / ").count(), 1);
    world.verify();
}

#[test]
fn a_change_that_keeps_the_totals_is_a_change() {
    let world = closed_year();

    world
        .load("gl", 3, &with_rent("J2,Travel,2023-12-31,30,"))
        .ends(4, &["closed"]);
}

#[test]
fn a_late_file_that_reaches_into_the_period_is_reported() {
    let world = closed_year();

    world
        .load("gl --late", 1, &with_rent("J2,Rent,2023-12-31,20,"))
        .ends(4, &["closed"]);

    // The state at the close is what it was, whatever came before it.
    assert_eq!(
        world
            .csv("diff posting --since-close")
            .matches(" / ")
            .count(),
        0
    );
}

#[test]
fn taking_back_closed_history_needs_a_reason() {
    let world = closed_year();
    let before = world.state();
    let corrected = with_rent("J2,Rent,2023-12-31,45,");

    world.run("undo 1 --yes").refused(&["closed", "--reason"]);
    world
        .load("gl --replace", 2, &corrected)
        .refused(&["closed", "--reason"]);
    world
        .run("close posting --through 2023-11-30")
        .ends(2, &["--reason"]);
    assert_eq!(world.state(), before);

    world
        .load("gl --replace --reason resent", 2, &corrected)
        .ends(4, &["closed"]);
    assert!(
        world
            .csv("balance posting --since-close")
            .ends_with("amount,30,45,-30,45,15")
    );

    // This one changes no row, and so needs none.
    world.run("rebuild posting").ok();
    world.verify();
}

#[test]
fn a_deletion_and_an_unrelated_posting_are_not_one_change() {
    let world = World::new(MODEL);
    world.edit("    match: [doc, account]\n", "");

    world.loads(
        "gl",
        HEADER,
        &["J1,Rent,2024-01-01,431,", "J9,Rent,2024-01-02,1352,"],
    );

    let changes = world.csv("diff posting");
    let mut kinds: Vec<_> = changes
        .split(" / ")
        .skip(1)
        .filter_map(|line| line.split(',').next())
        .collect();
    kinds.sort();
    assert_eq!(kinds, ["added", "removed"]);
    assert!(changes.contains(",rows,net_amount / ") && !changes.contains("net_debit"));
}

#[test]
fn a_date_is_its_whole_day_and_the_answer_names_its_load() {
    let world = World::new(MODEL);
    for (ldts, debit) in [("2024-01-30T18:00", 100), ("2024-01-31T18:00", 150)] {
        world.write("gl.csv", format!("{HEADER}\nJ1,Rent,2024-01-01,{debit},\n"));
        world.run(&format!("load gl gl.csv --ldts {ldts}")).ok();
    }

    let balance = world.run("balance posting --as-of 2024-01-31 --format csv");
    assert_eq!(balance.ends(0, &["load 2"]), "rows,amount\n1,150\n");
    assert_eq!(
        world.csv("balance posting --as-of 2024-01-31T00:00"),
        "rows,amount / 1,100"
    );
    assert!(world.csv("export gl --as-of 2024-01-31").contains(",150,"));

    world
        .run("balance posting --as-of 2024-01-29")
        .refused(&["before the first load"]);
}

#[test]
fn a_slip_in_an_expression_is_exit_2_with_advice() {
    let world = closed_year();

    for (arguments, advice) in [
        ("balance posting --where acount='Bank'", "account"),
        ("balance posting --sum rond(debit)", "round"),
        ("diff posting --where posted<'2024-02-30'", "2024-01-31"),
        ("export gl --where debit", "compare"),
        ("balance posting --where 1=1;drop", "cannot be read"),
        ("balance posting --every day", "--from"),
    ] {
        world.run(arguments).ends(2, &[advice]);
    }
}

#[test]
fn a_counter_links_history_has_business_keys() {
    let world = World::new(MODEL);

    world.loads(
        "gl",
        HEADER,
        &["J1,Rent,2024-01-01,5,", "J1,Bank,2024-01-01,5,"],
    );

    assert_eq!(
        world.q(
            "select account, sum(counter), count(*) from link_posting_history group by 1 order by 1"
        ),
        "Bank 1 1; Rent 0 2"
    );
}

#[test]
fn a_transactional_links_undone_rows_count_as_gone() {
    let world = World::new(MODEL);
    world.edit("kind: counter", "kind: transactional\n    key: [doc]");
    world.edit("[doc, posted,", "[posted,");
    world.edit("snapshot", "delta");
    world.loads(
        "gl",
        HEADER,
        &["J1,Rent,2023-12-01,100,", "J2,Rent,2023-12-02,5,"],
    );
    world.run("close posting --through 2023-12-31").ok();

    world
        .run("undo 1 --yes --reason wrong")
        .ends(4, &["closed through"]);

    assert!(
        world
            .csv("balance posting --since-close")
            .ends_with("amount,105,0,-100,5,-100")
    );
    assert!(
        world
            .csv("diff posting --since-close")
            .contains(" / removed,")
    );
}

#[test]
fn a_period_stays_guarded_when_the_model_changes() {
    let world = closed_year();
    world.edit("    period: posted\n", "");
    world.edit("debit - credit", "debit / credit");

    world
        .load("gl", 3, &with_rent("J2,Rent,2023-12-31,45,0"))
        .ends(4, &["closed through"]);
}

#[test]
fn a_satellites_column_can_be_summed_and_says_when_it_may_be_stale() {
    let world = World::new(
        "sources:
           gl: { delivery: snapshot, columns: { account: text, amount: integer } }
           chart: { delivery: snapshot, columns: { account: text, factor: integer, owner: text } }
hubs: { account: { key: account } }
links: { posting: { kind: counter, from: gl, hubs: [account], columns: [amount] } }
satellites: { chart: { of: account, from: chart, columns: [factor], untracked: [owner] } }",
    );
    world.load("gl", 1, "account,amount / Rent,200").ok();
    world
        .load("chart", 2, "account,factor,owner / Rent,3,ann")
        .ok();

    assert!(
        world
            .csv("balance posting --sum amount*chart.factor")
            .ends_with(" / 1,600")
    );
    assert!(
        world
            .csv("diff posting --from 2023-12-31 --sum amount*chart.factor")
            .ends_with(",600")
    );
    world
        .run("balance posting --by chart.factor --every day --from 2024-01-01 --to 2024-01-02")
        .ends(0, &["before the first load of sat_chart"]);
    world
        .run("balance posting --by chart.owner")
        .ends(0, &["`owner` is untracked"]);
    world
        .run("balance chart --by owner")
        .ends(0, &["`owner` is untracked"]);
    world.run("balance posting --sum chart.owner").ends(2, &[]);

    let choices = world.run("balance posting --by zzzzzz").err;
    assert_eq!(choices.matches("account").count(), 1, "{choices}");
}

#[test]
fn a_recorded_restatement_since_a_head_is_no_damage() {
    let world = closed_year();
    let head = world.q("select chain from loads order by position desc limit 1");
    world.run("undo 1 --yes --reason wrong").ends(4, &[]);

    world
        .run(&format!("verify --head {head}"))
        .ends(1, &["nothing is damaged"]);
    world
        .run(&format!("verify --head {}", "0".repeat(64)))
        .ends(1, &["backup"]);
}

#[test]
fn a_new_scale_changes_no_closed_total() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text, posted: date, amount: numeric } } }
hubs: { k: { key: k } }
links: { p: { kind: counter, from: s, hubs: [k], columns: [posted, amount], period: posted, measures: { amount: amount } } }",
    );
    world.load("s", 2, "k,posted,amount / A,2024-01-01,14").ok();
    world.run("close p --through 2024-01-01").ok();

    world.edit("amount: numeric", "amount: 'numeric(12,2)'");
    world
        .run("rebuild p --reason cents")
        .ends(4, &["amount still 14.00"]);

    let notes = world.run("diff p --since-close").err;
    assert!(!notes.contains("no longer give"), "{notes}");
}
