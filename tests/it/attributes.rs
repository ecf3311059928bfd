//! Sums by a hub's attributes, when those change or are missing.

use crate::support::World;

const MODEL: &str = "
sources:
  gl: { delivery: snapshot, scope: [entity], columns: { entity: text, account: text, posted: date, amount: integer } }
  chart: { delivery: snapshot, columns: { account: text, class: text } }
hubs: { account: { key: account } }
satellites: { chart: { of: account, from: chart, columns: [class] } }
links:
  posting: { kind: counter, from: gl, hubs: [account], columns: [entity, posted, amount], measures: { amount: amount }, period: posted }
";
const HEADER: &str = "entity,account,posted,amount";
const POSTINGS: &str = "DE,Rent,2023-11-10,100 / DE,Rent,2023-12-28,30";

fn loaded(model: &str) -> World {
    let world = World::new(model);
    world.loads("gl", HEADER, &[POSTINGS]);
    world.loads("chart", "account,class", &["Rent,expense"]);
    world
}

fn amounts(world: &World, flags: &str) -> Vec<String> {
    let lines = world.csv(&format!("balance posting --by account.class {flags}"));
    assert!(lines.starts_with("account.class,sum,opening,added,reversed,moved,closing,net / "));

    lines
        .split(" / ")
        .filter(|line| line.contains(",amount,"))
        .map(|line| line.replace(",amount,", " "))
        .collect()
}

#[test]
fn an_opening_goes_by_the_attributes_of_its_own_instant() {
    for summaries in ["", "summaries: { accounts: { of: posting, by: account } }"] {
        let world = loaded(&format!("{MODEL}{summaries}"));
        world.load("chart", 2, "account,class / Rent,asset").ok();
        world
            .load(
                "gl",
                2,
                &format!("{HEADER} / {POSTINGS} / DE,Rent,2024-01-02,7"),
            )
            .ok();

        assert_eq!(
            amounts(&world, "--from 2024-01-01"),
            ["asset 0,7,0,130,137,137", "expense 130,0,0,-130,0,-130"]
        );
        assert_eq!(
            amounts(&world, "--from 2024-01-01 --where account.class='expense'"),
            ["expense 130,0,0,-130,0,-130"]
        );
    }
}

#[test]
fn each_closed_day_opens_with_the_attributes_of_its_own_close() {
    let world = loaded(MODEL);
    world.run("close posting --through 2023-11-30").ok();
    world
        .load("chart --replace", 1, "account,class / Rent,asset")
        .ok();
    world.run("close posting --through 2023-12-31").ok();
    world.load("chart", 2, "account,class / Rent,other").ok();
    assert_eq!(
        world.csv("balance posting --by account.class --across as_of"),
        "account.class,2024-01-01,2024-01-02 / asset,130, / other,,130"
    );

    assert_eq!(
        amounts(&world, "--since-close"),
        [
            "asset 30,0,0,-30,0,-30",
            "expense 100,0,0,-100,0,-100",
            "other 0,0,0,130,130,130"
        ]
    );
    assert_eq!(
        amounts(&world, "--since-close --known-at 5"),
        ["asset 30,0,0,100,130,100", "expense 100,0,0,-100,0,-100"]
    );
    assert_eq!(
        amounts(&world, "--since-close=5"),
        ["asset 130,0,0,-130,0,-130", "other 0,0,0,130,130,130"]
    );
}

#[test]
fn rows_that_a_null_leaves_out_are_counted() {
    let world = loaded(MODEL);
    world
        .load(
            "gl",
            2,
            &format!("{HEADER} / {POSTINGS} / DE,New,,1000 / DE,New,,1000"),
        )
        .ok();

    for question in [
        "balance posting --where account.class<>'asset'",
        "balance posting --where account.class<>'asset' --every day --from 2024-01-01",
        "diff posting --where posted<'2024-01-01'",
        "export gl --where posted<'2024-01-01'",
    ] {
        world.run(question).ends(0, &["2 rows left out", "NULL"]);
    }

    // A row that another condition leaves out anyway is not counted.
    let run = world.run("balance posting --where account.class<>'asset' --where amount<500");
    assert!(!run.err.contains("NULL"), "{}", run.err);

    // Nor does the count divide where the answer does not.
    for question in ["balance posting", "diff posting", "export gl"] {
        let filters = "--where posted<'2024-01-01' --where 1/(amount-1000)<0";
        world
            .run(&format!("{question} {filters}"))
            .ends(0, &["2 rows left out"]);
    }

    world.run("close posting --through 2023-12-31").ok();
    for command in ["balance", "diff"] {
        world
            .run(&format!("{command} posting --since-close"))
            .ends(0, &["2 rows with no date"]);
    }
}

#[test]
fn a_scope_that_has_not_delivered_is_named() {
    let world = loaded(MODEL);
    world
        .load("gl", 5, &format!("{HEADER} / UK,Rent,2023-12-01,5"))
        .ok();

    world
        .run("balance posting")
        .ends(0, &["a scope of gl is as of load 1 of 2024-01-01"]);
    assert!(
        !world
            .run("balance posting --as-of 2024-01-04")
            .err
            .contains("scope")
    );
}
