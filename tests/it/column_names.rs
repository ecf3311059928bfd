//! A column may have a name that rawvault uses in other tables, or inside its statements.

use crate::support::World;

const MODEL: &str = "
sources: { s: { delivery: snapshot, columns: { k: text, id: integer, sold: date, price: integer, counter: integer, newness: text } } }
hubs: { k: { key: k } }
links:
  sale: { kind: transactional, from: s, hubs: [k], key: [id], columns: [sold, price, counter], period: sold, measures: { price: price } }
satellites: { a: { of: k, from: s, columns: [price, counter, newness] } }";

const HEADER: &str = "k,id,sold,price,counter,newness";

fn loaded() -> World {
    let world = World::new(MODEL);

    world.loads(
        "s",
        HEADER,
        &["A,1,2024-01-01,10,-1,x", "A,2,2024-01-02,20,-2,y"],
    );
    world
}

#[test]
fn changes_and_closed_periods_are_summed_by_the_real_counters() {
    let world = loaded();
    world.run("close sale --through 2024-01-02").ok();
    let late_sale = format!("{HEADER} / A,3,2024-01-02,30,-3,z");
    world.load("s", 3, &late_sale).ends(4, &["closed"]);

    assert_eq!(
        world.csv("balance sat_a --sum price --from 2024-01-01"),
        "sum,opening,added,reversed,closing,net / rows,1,2,-2,1,0 / price,10,50,-30,30,20"
    );
    assert_eq!(
        world.csv("balance sale --since-close"),
        "sum,opening,added,reversed,closing,net / rows,2,1,0,3,1 / price,30,30,0,60,30"
    );
    for question in ["diff sat_a", "diff sale", "diff sale --since-close"] {
        assert!(world.csv(question).contains(",-3,"), "{question}");
    }
}

#[test]
fn a_purge_takes_no_negative_value_for_a_reversal() {
    let world = loaded();
    let on_day_3 = |counter| format!("{HEADER} / A,3,2024-01-03,30,{counter},z");
    world.load("s", 3, &on_day_3(-3)).ok();
    world.load("s --replace", 3, &on_day_3(-4)).ok();

    world
        .run("purge --before 2024-01-02 --reason old --yes")
        .ok();

    assert_eq!(
        world.q(
            "select table_name from restated_rows where old_row ->> 'counter' = '-3' order by 1"
        ),
        "link_sale; sat_a"
    );
    world.verify();
}
