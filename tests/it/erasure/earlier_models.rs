//! An erasure reaches what an earlier model has made of a value.

use super::ERASE;
use crate::support::{World, everything};

const INITIALS: &str = "
sources:
  s:
    delivery: snapshot
    columns: { o: text, k: text, name: { personal: customer }, start: { substring: { of: name, start: 1, length: 5 } } }
hubs: { customer: { key: k }, order: { key: o } }
links: { sale: { kind: counter, from: s, hubs: [customer, order], columns: [start] } }
satellites:
  with_key: { of: order, from: s, columns: [k, start] }";

fn loaded(model: &str) -> World {
    let world = World::new(model);

    world
        .load("s", 1, "o,k,name / O1,C1,Zebedee / O2,C2,Quentin")
        .ok();
    world
}

#[track_caller]
fn assert_only_others_are_left(world: &World) {
    let stored = everything(&world.session, "vault");

    assert!(!stored.contains("Zeb") && stored.contains("Quent"));
    world.verify();
}

#[test]
fn old_rows_lose_what_each_earlier_formula_has_given() {
    let world = loaded(INITIALS);
    for (was, length) in [(5, 4), (4, 1)] {
        world.edit(&format!("length: {was}"), &format!("length: {length}"));
        world.run("rebuild order").ok();
    }

    world.run(ERASE).ok();

    assert_only_others_are_left(&world);
    assert_eq!(
        world.csv("balance sale --by start --known-at 1"),
        "start,rows / Quent,1 / ,1"
    );
}

#[test]
fn so_do_those_of_a_table_that_lacks_the_persons_key() {
    let world = loaded(&INITIALS.replace("[k, start]", "[start]"));
    world.edit("length: 5", "length: 1");
    world.run("rebuild order").ok();

    world.run(ERASE).ok();

    assert_only_others_are_left(&world);
}

#[test]
fn a_column_that_was_derived_from_a_personal_one_must_stay_personal() {
    let world = loaded(INITIALS);
    world.edit("of: name", "of: o");
    world
        .run("rebuild order")
        .ends(2, &["`start`", "`name`", "another name"]);

    world.edit("start: { sub", "prefix: { sub");
    world.edit("[start]", "[prefix]");
    world.edit("[k, start]", "[k, prefix]");
    world.run("rebuild order").ok();
    world.run(ERASE).ok();

    assert_only_others_are_left(&world);
}

#[test]
fn a_batch_that_has_lost_the_spelling_of_the_key_is_reached() {
    let world = World::new(&INITIALS.replace("k: text", "k: integer"));
    world
        .load("s", 1, "o,k,name / O1,007,Zebedee / O2,2,Quentin")
        .ok();
    world.edit("k: integer", "k: text");
    world.run("rebuild customer").ok();

    world.run("erase customer 007 --reason asked --yes").ok();

    assert_only_others_are_left(&world);
}

#[test]
fn a_column_with_tokens_keeps_its_type() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text, card: { type: bigint, personal: customer } } } }
hubs: { customer: { key: k }, card: { key: card } }
links: { holds: { from: s, hubs: [customer, card] } }",
    );
    world.load("s", 1, "k,card / C1,4711").ok();
    world.run(ERASE).ok();

    world.edit("bigint", "text");

    world.run("rebuild card").ends(2, &["`card`", "tokens"]);
}

const MAIL: &str = "
sources: { s: { files: 'd_{ldts}.csv', delivery: snapshot, columns: { k: text, mail: { personal: customer }, v: integer } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [mail] } }
";

const KEYED_BY_MAIL: &str =
    "links: { l: { kind: transactional, from: s, hubs: [customer], key: [mail], columns: [v] } }";

fn deliver_mail(world: &World, day: u32) {
    world.write(
        &format!("d_2024-01-0{day}.csv"),
        "k,mail,v\nC1,a@x,10\nC2,b@x,3\n",
    );
}

#[test]
fn an_erased_column_joins_a_key_only_under_a_new_name() {
    let world = World::new(MAIL);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();

    world.write("model.yml", format!("{MAIL}{KEYED_BY_MAIL}"));
    world
        .run("migrate")
        .ends(2, &["`mail`", "count twice", "--backfill"]);

    world.edit("key: [mail]", "key: [address]");
    world.edit(
        "v: integer",
        "v: integer, address: { header: mail, personal: customer }",
    );
    world.run("run --backfill l").ok();
    deliver_mail(&world, 2);
    world.run("run").ok();

    assert_eq!(world.q("select sum(v) from link_l"), "13");
    assert_eq!(
        world.q("select count(*) from link_l where address = 'a@x'"),
        "0"
    );
    world.verify();
}

#[test]
fn a_column_that_leaves_a_key_keeps_its_tokens_and_may_return() {
    let keyed = format!("{MAIL}{KEYED_BY_MAIL}");
    let world = World::new(&keyed);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();

    for (day, model) in [(2, MAIL), (3, &keyed)] {
        world.write("model.yml", model);
        deliver_mail(&world, day);
        world.run("run").ok();
    }

    assert_eq!(world.q("select count(*) from sat_a_history"), "2");
    assert_eq!(world.q("select sum(v) from link_l"), "13");
    world.verify();
}

#[test]
fn a_part_of_a_key_gains_its_mark_only_with_an_erasure_and_then_keeps_it() {
    let marked = format!("{MAIL}{KEYED_BY_MAIL}").replace(
        "v: integer",
        "v: integer, name: { personal: customer, optional: true }",
    );
    let unmarked = marked.replace("mail: { personal: customer }", "mail: text");
    let world = World::new(&unmarked);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();

    world.write("model.yml", &marked);
    deliver_mail(&world, 2);
    world
        .run("run")
        .ends(2, &["`mail`", "`rawvault erase` again"]);
    world.run(ERASE).ok();
    world.run("run").ok();
    assert_eq!(world.q("select sum(v) from link_l"), "13");

    world.write("model.yml", &unmarked);
    world
        .run("migrate")
        .ends(2, &["`mail`", "no longer personal"]);
}

#[test]
fn a_lift_does_not_let_an_erased_column_into_a_key() {
    let world = World::new(MAIL);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();
    world.run(&format!("{ERASE} --lift")).ok();

    world.write("model.yml", format!("{MAIL}{KEYED_BY_MAIL}"));

    world.run("migrate").ends(2, &["`mail`", "count twice"]);
}

#[test]
fn an_erased_column_cannot_join_a_key_after_it_stops_being_personal() {
    let unmarked = |model: &str| model.replace("mail: { personal: customer }", "mail: text");
    let keyed = format!("{MAIL}{KEYED_BY_MAIL}");
    let world = World::new(MAIL);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();

    world.write("model.yml", unmarked(&keyed));
    world.run("migrate").ends(2, &["`mail`", "count twice"]);

    world.write("model.yml", unmarked(MAIL));
    world.run("migrate").ok();

    for model in [&keyed, &unmarked(&keyed)] {
        world.write("model.yml", model);
        world.run("migrate").ends(2, &["`mail`", "count twice"]);
    }
}

#[test]
fn an_erased_column_cannot_join_a_key_after_it_gets_another_owner() {
    let with_other_owner = MAIL
        .replace("personal: customer", "personal: account")
        .replace("hubs: {", "hubs: { account: { key: k, from: s },");
    let world = World::new(MAIL);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();
    world.run(&format!("{ERASE} --lift")).ok();
    world.write("model.yml", &with_other_owner);
    world.run("migrate").ok();

    world.write("model.yml", format!("{with_other_owner}{KEYED_BY_MAIL}"));

    world.run("migrate").ends(2, &["`mail`", "count twice"]);
}

#[test]
fn a_column_that_lost_its_mark_before_any_erasure_may_join_a_key() {
    let world = World::new(MAIL);
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.edit(
        "mail: { personal: customer }",
        "mail: text, name: { personal: customer, optional: true }",
    );
    world.run("migrate").ok();
    world.run(ERASE).ok();

    world.edit("satellites:", &format!("{KEYED_BY_MAIL}\nsatellites:"));
    deliver_mail(&world, 2);
    world.run("run").ok();

    assert_eq!(world.q("select sum(v) from link_l"), "13");
}

/// The hubs of `MAIL`, and one for the addresses.
const WITH_CASELESS_HUB: &str =
    "hubs: { mail: { key: mail, ignore_case: true, from: s }, customer:";

#[test]
fn a_column_that_leaves_a_caseless_key_keeps_the_very_same_tokens() {
    let world = World::new(&MAIL.replace("hubs: { customer:", WITH_CASELESS_HUB));
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();

    world.write("model.yml", MAIL);
    for day in [2, 3] {
        deliver_mail(&world, day);
        world.run("run").ok();
    }

    assert_eq!(world.q("select count(*) from sat_a_history"), "2");
    world.verify();
}

#[test]
fn letter_case_goes_on_counting_in_a_key_with_tokens() {
    let world = World::new(&format!("{MAIL}{KEYED_BY_MAIL}"));
    deliver_mail(&world, 1);
    world.run("run").ok();
    world.run(ERASE).ok();

    world.edit("hubs: { customer:", WITH_CASELESS_HUB);

    world.run("migrate").ends(2, &["`mail`", "letter case"]);
}

#[test]
fn a_former_sources_unmarked_column_is_named() {
    let model = |old: &str, from: &str| {
        format!(
            "
sources:
  {old}
  new: {{ delivery: snapshot, columns: {{ k: text, name: {{ personal: customer }} }} }}
hubs: {{ customer: {{ key: k, from: [{from}] }} }}
satellites: {{ a: {{ of: customer, from: {from}, columns: [name] }} }}"
        )
        .replace("from: [old]", "from: [old, new]")
    };
    let old = "old: { delivery: snapshot, columns: { k: text, name: text } }";
    let world = World::new(&model(old, "old"));
    world.load("old", 1, "k,name / C1,Ada").ok();
    world.write("model.yml", model("", "new"));
    world.load("new", 2, "k,name / C1,Adelaide").ok();

    world.run(ERASE).ends(4, &["`old`", "sat_a", "`name`"]);

    let marked = old.replace("name: text", "name: { personal: customer }");
    world.write(
        "model.yml",
        model(&marked, "new").replace("[new]", "[old, new]"),
    );
    world.run(ERASE).ok();
    assert_eq!(world.q("select count(name) from sat_a"), "0");
}

#[test]
fn a_dimension_of_a_derived_source_that_has_left_the_model_is_named() {
    let dimension = "dimensions: { label: { from: label } }";
    let world = World::new(&format!(
        "
sources:
  s: {{ delivery: snapshot, columns: {{ k: text, name: {{ personal: customer }} }} }}
  labels: {{ reads: [sat_a], query: 'select k, name as label from sat_a', columns: {{ k: text, label: text }} }}
hubs: {{ customer: {{ key: k }} }}
satellites:
  a: {{ of: customer, from: s, columns: [name] }}
  label: {{ of: customer, from: labels, columns: [label] }}
{dimension}"
    ));
    world.load("s", 1, "k,name / C1,Zebedee / C2,Quentin").ok();
    world.edit(dimension, "");

    world.run(ERASE).ends(4, &["dim_label", "rawvault drop"]);

    world.run("drop dim_label --yes").ok();
    world.run(ERASE).ok();
    assert_only_others_are_left(&world);
}

#[test]
fn a_value_that_no_longer_fits_its_type_is_erased_too() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text, phone: { type: text, personal: customer }, price: integer } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [price] } }",
    );
    world
        .load("s", 1, "k,phone,price / C1,555-0101,10 / C2,123,5")
        .ok();

    world.edit("type: text", "type: integer");
    world.run(ERASE).ok();
    world.edit("type: integer", "type: text");
    world.run("migrate").ok();

    assert_eq!(world.csv("export s"), "k,phone,price / C1,,10 / C2,123,5");
    world.verify();
}

#[test]
fn a_formula_cannot_move_to_another_persons_column() {
    let model = INITIALS.replace(
        "o: text,",
        "o: text, clerk: { personal: order, optional: true },",
    );
    let world = loaded(&model);

    world.edit("of: name", "of: clerk");

    world.run("rebuild order").ends(2, &["`start`", "`name`"]);
}

#[test]
fn a_formula_is_free_to_change_before_the_first_load() {
    let world = World::new(INITIALS);
    world.run("migrate").ok();

    world.edit("of: name", "of: o");
    world.run("rebuild order").ok();

    world.loads("s", "o,k,name", &["O1,C1,Ann", "O1,C1,Bea"]);
    world.verify();
}

#[test]
fn an_undone_scope_that_no_longer_fits_its_type_does_not_stop_it() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, scope: shop, columns: { k: text, shop: text, name: { personal: customer } } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [shop, name] } }",
    );
    let lines = "k,shop,name / C1,1,Zebedee / C2,1,Quentin";
    world.load("s", 1, lines).ok();
    world.load("s --scope shop=north", 2, lines).ok();
    world.run("undo 2 --yes").ok();
    world.edit("shop: text", "shop: integer");
    world.run("rebuild sat_a").ok();

    world.run(ERASE).ok();

    assert_only_others_are_left(&world);
}
