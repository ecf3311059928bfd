//! Amounts of different units are never added.

use crate::support::World;

const MODEL: &str = "
sources:
  gl: { delivery: snapshot, columns: { doc: text, posted: date, currency: text, amount: integer, pieces: integer } }
  fx: { delivery: snapshot, columns: { currency: text, rate: numeric } }
hubs: { doc: { key: doc }, currency: { key: currency } }
satellites: { fx: { of: currency, from: fx, columns: [rate] } }
links:
  posting:
    kind: counter
    from: gl
    hubs: [doc, currency]
    columns: [posted, amount, pieces]
    measures: { value: { sum: amount, unit: currency }, pieces: pieces }
    match: [doc]
    period: posted
";
const HEADER: &str = "doc,posted,currency,amount,pieces";

fn loaded() -> World {
    let world = World::new(MODEL);
    world.loads(
        "gl",
        HEADER,
        &["J1,2023-11-30,EUR,100,1 / J2,2023-12-01,EUR,30,1 / J3,2023-12-02,GBP,5,1"],
    );
    world
}

#[test]
fn a_balance_groups_by_the_unit_of_whatever_it_sums() {
    let world = loaded();

    assert_eq!(
        world.csv("balance posting"),
        "currency,rows,value,pieces / EUR,2,130,2 / GBP,1,5,1"
    );
    assert_eq!(
        world.csv("balance posting --sum pieces"),
        "rows,pieces / 3,3"
    );
    for sum in [
        "amount",
        "abs(value)",
        "amount*pieces",
        "case when currency <> 'JPY' then amount * 1 end",
    ] {
        let lines = world.csv_with("balance posting --sum", &[sum]);
        assert_eq!(lines, format!("currency,rows,{sum} / EUR,2,130 / GBP,1,5"));
    }
    assert_eq!(
        world.csv("balance posting --sum value --by month(posted) --totals"),
        "month(posted),currency,rows,value / 2023-11,EUR,1,100 / 2023-12,EUR,1,30 / 2023-12,GBP,1,5 / \
         total,EUR,2,130 / total,GBP,1,5"
    );
    assert_eq!(
        world.csv("balance posting --sum value --across currency"),
        "EUR,GBP / 130,5"
    );
}

#[test]
fn a_conversion_has_one_total() {
    let world = loaded();
    world.loads("fx", "currency,rate", &["EUR,1 / GBP,1.2"]);

    for sum in [
        "value * fx.rate as eur",
        "amount * case currency when 'GBP' then 1.2 else 1 end as eur",
    ] {
        assert_eq!(
            world.csv_with("balance posting --sum", &[sum]),
            "rows,eur / 3,136"
        );
    }
}

#[test]
fn a_line_that_changes_its_unit_has_no_net_across_the_two() {
    let world = loaded();
    world.run("close posting --through 2023-12-31").ok();
    let closes = world.csv("closes");
    assert!(
        closes.contains("rows 3, pieces 3, value EUR 130, value GBP 5"),
        "{closes}"
    );

    let redenominated = "J1,2023-11-30,EUR,100,1 / J2,2023-12-01,EUR,31,1 / J3,2023-12-02,USD,7,1";
    world
        .load("gl", 2, &format!("{HEADER} / {redenominated}"))
        .ends(
            4,
            &["value EUR 130 → 131", "value GBP was 5", "value USD now 7"],
        );

    for flags in ["", "--since-close"] {
        let table = world.run(&format!("diff posting --sum value {flags}")).ok();
        let totals = table.lines().filter(|line| line.starts_with("total"));
        let totals =
            Vec::from_iter(totals.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
        assert_eq!(
            totals,
            ["total EUR 0 1", "total GBP -1 -5", "total USD 1 7"],
            "{table}"
        );
    }
}

#[test]
fn a_summary_gains_the_unit_when_its_link_does() {
    let with_summary =
        format!("{MODEL}summaries: {{ years: {{ of: posting, by: year(posted) }} }}");
    let world = World::new(&with_summary.replace("{ sum: amount, unit: currency }", "amount"));
    world.loads(
        "gl",
        HEADER,
        &["J1,2023-11-30,EUR,100,1 / J3,2023-12-02,GBP,5,1"],
    );

    world.write("model.yml", with_summary);
    world.run("migrate").ok();

    assert_eq!(
        world.q("select * from summary_years_current order by 2"),
        "2023 EUR 1 100 1; 2023 GBP 1 5 1"
    );
    world
        .run("balance posting -v")
        .ends(0, &["from \"summary_years\" where"]);
    world.verify();
}

#[test]
fn a_unit_is_a_column_that_no_erasure_changes() {
    let world = World::new(MODEL);

    world.edit("unit: currency", "unit: curency");
    world.run("check").ends(2, &["did you mean `currency`"]);

    world.edit("unit: curency", "unit: pieces");
    world.edit(", pieces: pieces }", " }");
    world.edit(
        "pieces: integer",
        "pieces: { type: integer, personal: doc }",
    );
    world.run("check").ends(2, &["the measure `value`"]);
}
