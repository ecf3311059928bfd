//! `case`, differences of dates and fiscal periods give the same on the server as in the program.

use crate::support::World;

const MODEL: &str = "
fiscal_year_starts: 4
sources:
  ar:
    delivery: snapshot
    timezone: Europe/Berlin
    columns: { customer: text, due: date, paid_at: timestamptz, side: text, amount: 'numeric(8,2)' }
hubs: { customer: { key: customer, ignore_case: true } }
links:
  item:
    kind: counter
    from: ar
    hubs: [customer]
    columns: [due, paid_at, side, amount]
    measures: { signed: \"case side when 'C' then -amount else amount end\" }
";

fn loaded(model: &str) -> World {
    let world = World::new(model);
    let rows = "Ada,2023-03-31,2023-03-31T22:30:00Z,D,100 / Ada,2023-04-01,,C,30 / Ben,2023-12-15,,D,5 / Ben,infinity,,D,1";
    world.loads("ar", "customer,due,paid_at,side,amount", &[rows]);
    world
}

#[test]
fn receivables_age_in_buckets() {
    let world = loaded(MODEL);
    let age = "case when '2024-01-01' - due <= 30 then 'new' when '2024-01-01' - due > 30 then 'old' end as age";

    assert_eq!(
        world.csv_with("balance item --by", &[age]),
        "age,rows,signed / new,1,5.00 / old,2,70.00 / ,1,1.00"
    );
}

#[test]
fn a_condition_takes_the_same_rows_in_a_balance_and_in_an_export() {
    let world = loaded(MODEL);

    for (condition, rows) in [
        ("fiscal_quarter(due) = 'FY2022-Q4'", 1),
        ("fiscal_year(due) = 2023", 2),
        (
            "fiscal_quarter(paid_at) = 'FY2023-Q1' and paid_at - due = 1",
            1,
        ),
        ("due - date '2023-04-01' is null", 1),
        (
            "case when customer = 'ADA' then amount else null end > 50",
            1,
        ),
        (
            "case when side = 'D' then customer else 'nobody' end = 'bEn'",
            2,
        ),
    ] {
        let balance = world.csv_with("balance item --where", &[condition]);
        assert!(
            balance.starts_with(&format!("rows,signed / {rows},")),
            "{condition}: {balance}"
        );
        assert_eq!(
            world
                .csv_with("export ar --where", &[condition])
                .matches(" / ")
                .count(),
            rows,
            "{condition}"
        );
    }
    assert_eq!(
        world.csv_with(
            "balance item --by",
            &["case when customer = 'ADA' then customer end as who"]
        ),
        "who,rows,signed / Ada,2,70.00 / ,2,6.00"
    );
}

#[test]
fn a_summary_by_fiscal_quarter_follows_the_start_of_the_year() {
    let world = loaded(&format!(
        "{MODEL}summaries: {{ due: {{ of: item, by: fiscal_quarter(due) as quarter }} }}"
    ));
    let quarters = "select quarter, signed from summary_due_current order by signed desc";
    assert_eq!(
        world.q(quarters),
        "FY2022-Q4 100.00; FY2023-Q3 5.00; infinity 1.00; FY2023-Q1 -30.00"
    );

    world.edit("fiscal_year_starts: 4", "fiscal_year_starts: 3");
    world.run("migrate").ok();
    assert_eq!(
        world.q(quarters),
        "FY2023-Q1 70.00; FY2023-Q4 5.00; infinity 1.00"
    );

    // Such a quarter lies in one fiscal year, but may straddle two calendar years.
    let reads_summary = |by: &str| {
        world
            .run(&format!("balance item -v --by {by}"))
            .err
            .contains("\"summary_due\" where")
    };
    assert!(reads_summary("fiscal_year(due)") && !reads_summary("year(due)"));
    assert_eq!(
        world.csv("balance item --by fiscal_year(due)"),
        "fiscal_year(due),rows,signed / FY2023,3,75.00 / infinity,1,1.00"
    );
    world.verify();

    world.edit("fiscal_year_starts: 3", "fiscal_year_starts: 13");
    world.run("check").ends(2, &["from 1 to 12"]);
}
