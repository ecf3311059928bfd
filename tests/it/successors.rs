//! A table whose `from` has named one source, and then another, takes their batches in the order of their dates.

use crate::support::World;

const MODEL: &str = "
sources:
  old: { delivery: snapshot, columns: { k: text, amount: integer } }
  new: { delivery: snapshot, columns: { k: text, amount: integer } }
hubs: { k: { key: k, from: [old, new] } }
links: { l: { kind: counter, from: old, hubs: [k], columns: [amount], measures: { amount: amount } } }";

#[track_caller]
fn assert_totals(world: &World, totals: &str) {
    let by_day = world.csv("balance l --across as_of");

    assert_eq!(by_day.split_once(" / ").unwrap().1, totals);
    world.verify();
}

#[test]
fn a_source_that_returns_is_compared_with_what_the_other_has_left() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,10 / C,100").ok();
    world.edit("from: old,", "from: new,");
    world.load("new", 2, "k,amount / A,77 / C,100").ok();
    world.edit("from: new,", "from: old,");

    world.load("old", 3, "k,amount / A,10 / B,1 / C,100").ok();
    assert_totals(&world, "110,177,111");

    world.run("rebuild l").ok();
    assert_totals(&world, "110,177,111");
}

#[test]
fn a_late_batch_of_the_successor_ends_the_rows_that_it_lacks() {
    let world = World::new(MODEL);
    world.load("old", 1, "k,amount / A,10 / B,20").ok();
    world.load("old", 3, "k,amount / A,10 / B,20 / C,7").ok();
    world.edit("from: old,", "from: new,");
    world.load("new", 5, "k,amount / A,10 / B,20").ok();

    world.load("new --late", 2, "k,amount / A,77 / B,20").ok();

    assert_totals(&world, "30,97,37,30");
}
