//! `rebuild` gives a table the history that today's model would have written.

use super::three_days_of_sales;
use crate::support::{SALES, THINGS, Things, World};

#[test]
fn a_counter_link_gains_a_column_and_its_past_sums_stay() {
    let world = World::new(SALES);
    world.load("pos", 1, "c,p,price / a,p,10 / b,p,5").ok();

    world.edit("p: text,", "p: text, tax: integer,");
    world.edit("[price]", "[price, tax]");
    world.run("migrate").ends(2, &["rawvault rebuild"]);
    world
        .run("rebuild sale")
        .ends(0, &["`tax` is NULL for 1 load"]);
    world
        .load("pos", 2, "c,p,price,tax / a,p,10,2 / b,p,5,")
        .ok();

    assert_eq!(
        world.q(
            "select ldts, sum(counter * price), sum(counter * tax), count(*) from link_sale \
                 where load_id > 0 group by 1 order by 1"
        ),
        "t1 15.00 ∅ 2; t2 0.00 2 2"
    );
    world.verify();
}

#[test]
fn a_rebuild_follows_a_new_key_rule_into_all_that_depends_on_the_hub() {
    let batches = ["ann,1 / bob,1", "ANN,2 / bob,1"];
    let dimension = "dimensions: { thing: { from: thing } }";
    let ignoring_case = Things::default().hub("key: k, ignore_case: true").yaml() + dimension;

    let world = World::new(&(Things::default().yaml() + dimension));
    world.loads("src", "k,v", &batches);
    world.write("model.yml", &ignoring_case);
    world.run("migrate").ends(2, &["rawvault rebuild"]);
    world.run("rebuild thing").ok();

    let from_the_start = World::new(&ignoring_case);
    from_the_start.loads("src", "k,v", &batches);
    assert_eq!(world.history(), from_the_start.history());
    world.verify();
}

#[test]
fn a_rebuild_can_change_the_rules_of_hash_keys() {
    let dimension = "dimensions: { thing: { from: thing } }\n";
    let peer_model = format!("{THINGS}{dimension}hash_keys: {{ rules: automate_dv }}");
    let world = World::new(&format!("{THINGS}{dimension}"));
    let from_the_start = World::new(&peer_model);
    for world in [&world, &from_the_start] {
        world.loads("src", "k,v", &["a,1 / b,1", "a,2"]);
    }
    let diff = world.csv("diff sat_thing");

    world.write("model.yml", peer_model);
    world.run("rebuild hub_thing").ok();

    assert_eq!(world.history(), from_the_start.history());
    assert_eq!(world.csv("diff sat_thing --known-at 2"), diff);
    world.verify();
}

#[test]
fn a_rebuild_gives_a_hub_the_spelling_that_a_load_gave_it() {
    let things = Things::default()
        .columns("k: text, v: text, n: integer")
        .setting("order_by: n");
    let world = things
        .hub("key: k, ignore_case: true")
        .satellite("columns: [v]")
        .world();
    world.load("src", 1, "k,v,n / abc,2,2 / ABC,1,1").ok();
    world.edit("columns: [v]", "columns: [v], end_date: true");
    world.run("migrate").ok();
    let before = world.dump();

    world.run("rebuild hub_thing").ok();

    assert_eq!(world.dump(), before);
}

#[test]
fn a_source_that_returns_to_a_rebuilt_hub_gives_it_its_keys_again() {
    let world = World::new(
        "sources: { a: &s { delivery: delta, columns: { k: text } }, b: *s }\n\
    hubs: { k: { key: k, from: [a, b] }, other: { key: k, from: b } }",
    );
    world.load("a", 1, "k / x").ok();
    world.load("b", 1, "k / y").ok();
    let keys = || world.q("select k from hub_k where load_id > 0 order by 1");

    world.edit("[a, b]", "[a]");
    world.run("rebuild hub_k").ok();
    assert_eq!(keys(), "x");

    world.edit("[a]", "[a, b]");
    world.run("migrate").ok();
    assert_eq!(keys(), "x; y");
    world.verify();
}

#[test]
fn a_new_driving_key_needs_a_rebuild() {
    let world = World::new(
        "sources: { s: { delivery: delta, columns: { k: text, p: text } } }\n\
    hubs: { k: { key: k }, p: { key: p } }\nlinks: { kp: { hubs: [k, p] } }\n\
    satellites: { kp: { of: kp, from: s } }",
    );
    world.loads("s", "k,p", &["a,x", "a,y"]);

    world.edit("of: kp", "of: kp, driving_key: k");
    world
        .run("migrate")
        .ends(2, &["driving_key", "rawvault rebuild sat_kp"]);
    world.run("rebuild sat_kp").ok();

    assert_eq!(world.q("select p from sat_kp_current"), "y");
    world
        .run("export s --known-at 2")
        .refused(&["entry 3 has rebuilt"]);
}

#[test]
fn a_rebuild_repairs_a_table_that_was_edited_by_hand() {
    let world = three_days_of_sales();
    let before = world.dump();
    world.q(
        "update link_sale set price = 1 where price = 300; delete from link_sale where price = 100",
    );
    world.run("verify").ends(1, &[]);

    world.run("rebuild sale").ok();

    assert_eq!(world.dump(), before);
    world.verify();
}
