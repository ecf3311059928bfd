//! `sum(counter * price)` is the source's sum at every past instant.

use crate::support::{SALES, Sales, World};

const RECORDS: &str = "select l.ldts, c, price, counter from link_sale l join (select * \
                       from hub_customer offset 0) h using (customer_hk) order by 1, 2, 3";

fn sums(world: &World, days: u32) -> String {
    let sum = |n| {
        world.q(&format!(
            "select sum(counter * price) from link_sale where ldts <= '2024-01-0{n}Z'"
        ))
    };

    (1..=days).map(sum).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_price_that_changes_and_changes_back_balances_at_every_instant() {
    let world = Sales::default()
        .columns("c: text, p: text, at: timestamp, price: 'numeric(12,2)'")
        .link("kind: counter, columns: [price, at]")
        .world();
    let day = |price| format!("c1,p1,{price},2023-12-24 10:00 / c2,p1,5,2023-12-24 11:00");

    world.loads("pos", "c,p,price,at", &[&day(10), &day(12), &day(10)]);

    assert_eq!(
        world.q(RECORDS),
        "t1 c1 10.00 1; t1 c2 5.00 1; t2 c1 10.00 -1; t2 c1 12.00 1; t3 c1 10.00 1; t3 c1 12.00 -1"
    );
    assert_eq!(
        world.q(
            "select count(distinct sale_hk), count(distinct at) from link_sale where price = 10"
        ),
        "1 1"
    );
    assert_eq!(sums(&world, 3), "15.00 17.00 15.00");
    assert_eq!(
        world.q("select c, p, price, counter from link_sale_as_of('2024-01-02Z') order by 1"),
        "c1 p1 12.00 1; c2 p1 5.00 1"
    );
    world.verify();
}

#[test]
fn a_row_is_countered_once_and_returns() {
    let world = World::new(SALES);

    world.loads(
        "pos",
        "c,p,price",
        &["a,p,1 / b,p,2", "b,p,2", "b,p,2", "a,p,1 / b,p,2"],
    );

    assert_eq!(
        world.q(RECORDS),
        "t1 a 1.00 1; t1 b 2.00 1; t2 a 1.00 -1; t4 a 1.00 1"
    );
    world.verify();
}

#[test]
fn a_sale_that_moves_to_another_customer_is_countered_and_added() {
    let world = World::new(SALES);

    world.loads("pos", "c,p,price", &["c1,p1,10", "c9,p1,10"]);

    assert_eq!(
        world.q(RECORDS),
        "t1 c1 10.00 1; t2 c1 10.00 -1; t2 c9 10.00 1"
    );
    assert_eq!(
        world.q("select c, rsrc from hub_customer order by 1"),
        "c1 pos; c9 pos; ∅ SYSTEM"
    );
}

#[test]
fn duplicates_are_counted() {
    let world = World::new(SALES);

    world.loads(
        "pos",
        "c,p,price",
        &["a,p,1 / a,p,1 / a,p,1 / b,p,2", "a,p,1 / b,p,2"],
    );

    assert_eq!(world.q(RECORDS), "t1 a 1.00 3; t1 b 2.00 1; t2 a 1.00 -2");
    assert_eq!(sums(&world, 2), "5.00 3.00");
    assert_eq!(
        world.q("select c, counter from link_sale_current order by 1"),
        "a 1; b 1"
    );
}

#[test]
fn spelling_and_order_change_nothing() {
    let world = World::new(SALES);

    world.load("pos", 1, "c,p,price / a,p,7.5 / b,p,2").ok();
    let before = world.dump();
    world.load("pos", 2, "price;P;C / 2,00;p;b / 7,50;p;a").ok();

    assert_eq!(world.dump(), before);
    assert_eq!(
        world.q("select count(*), count(distinct content) from loads"),
        "2 1"
    );
}

#[test]
fn an_empty_snapshot_is_refused_unless_it_is_meant() {
    let world = World::new(SALES);

    world.load("pos", 1, "c,p,price / a,p,1 / b,p,2").ok();
    let before = world.state();
    world
        .load("pos", 2, "c,p,price")
        .refused(&["no rows", "--allow-shrink"]);
    world.load_bytes("pos", 2, "").refused(&["empty"]);
    world
        .load_bytes("pos --allow-shrink", 2, "")
        .refused(&["empty"]);
    assert_eq!(world.state(), before);

    world.load("pos --allow-shrink", 2, "c,p,price").ok();
    assert_eq!(
        world.q(RECORDS),
        "t1 a 1.00 1; t1 b 2.00 1; t2 a 1.00 -1; t2 b 2.00 -1"
    );
}

#[test]
fn an_empty_price_is_a_value() {
    let world = World::new(SALES);

    world.loads(
        "pos",
        "c,p,price",
        &["a,p, / b,p,2", "a,p, / b,p,2", "a,p, / b,p,2", "b,p,2"],
    );

    assert_eq!(world.q(RECORDS), "t1 a ∅ 1; t1 b 2.00 1; t4 a ∅ -1");
    world.verify();
}

#[test]
fn two_spellings_of_one_text_cancel_out_in_a_group() {
    let world = Sales::default()
        .columns("c: text, p: text, price: text")
        .world();

    world.loads(
        "pos",
        "c,p,price",
        &["a,p,U\u{308} / a,p,\u{dc}", "a,p,\u{dc}", "a,p,x"],
    );

    assert_eq!(
        world.q("select price, sum(counter) from link_sale group by 1 order by 1"),
        "x 1; Ü 0"
    );
    world.verify();
}
