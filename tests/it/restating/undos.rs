//! What an undo does to keys and rows that other batches share.

use crate::support::{THINGS, World};

#[test]
fn an_undone_loads_keys_go_and_surrogate_keys_keep_their_meaning() {
    let world = World::new(&format!(
        "{THINGS}dimensions: {{ thing: {{ from: thing }} }}"
    ));
    world.loads("src", "k,v", &["a,one", "a,wrong / x,wrong", "a,three"]);
    world.q("create table before as select sk, k, v from dim_thing");

    world.run("undo 2 --yes").ok();
    world.load("src", 4, "k,v / a,three / b,four / c,four").ok();

    assert_eq!(
        world.q("select k from hub_thing where load_id > 0 order by k"),
        "a; b; c"
    );
    assert_eq!(
        world.q("select d.v, (d.k, d.v) = (b.k, b.v) from dim_thing d join before b using (sk) order by 1"),
        "one t; three t"
    );
    assert!(world.csv("history thing x").contains("restated"));
    world.verify();
}

#[test]
fn a_shared_link_has_the_date_of_its_earliest_standing_batch() {
    let world = World::new(
        "
sources: { shop: &s { delivery: snapshot, columns: { k: text, p: text } }, legacy: *s }
hubs: { k: { key: k }, p: { key: p } }
links: { kp: { from: [shop, legacy], hubs: [k, p] } }",
    );
    let row = || world.q("select ldts, rsrc from link_kp_current");

    world.load("shop", 3, "k,p / a,1").ok();
    world.load("legacy", 1, "k,p / a,1").ok();
    assert_eq!(row(), "t1 legacy");

    world.run("undo 2 --yes").ok();
    assert_eq!(row(), "t3 shop");
    world.verify();
}

#[test]
fn an_undo_leaves_a_key_that_another_batch_names_under_a_changed_model() {
    let world = World::new(
        "
sources:
  a: { delivery: delta, columns: { customer_no: text, referrer_no: text } }
  b: { delivery: delta, columns: { customer_no: text } }
hubs: { customer: { key: customer_no, from: b } }
links: { referral: { from: a, hubs: [{ hub: customer, as: referrer, key: referrer_no }], key: [customer_no] } }",
    );
    world.load("a", 5, "customer_no,referrer_no / K,R").ok();
    world.load("b", 2, "customer_no / K").ok();
    world.edit("from: b }", "from: [a, b] }");

    world.run("undo 2 --yes").ok();

    assert_eq!(
        world.q("select ldts from hub_customer where customer_no = 'K'"),
        "t5"
    );
    world.verify();
}
