//! Changes to the model that give a stored key or value another meaning.

use crate::support::World;

/// A source `s` with these columns, and a satellite `a` of its column `v`.
fn world(settings: &str, columns: &str) -> World {
    World::new(&format!(
        "sources: {{ s: {{ files: 'day_{{ldts}}.csv', {settings}, columns: {{ {columns} }} }} }}
hubs: {{ k: {{ key: k }} }}
satellites: {{ a: {{ of: k, from: s, columns: [v] }} }}"
    ))
}

/// The migration must be refused with nothing written, and the rebuild that it names must work.
#[track_caller]
fn rebuild_as_advised(world: &World) {
    let before = world.state();
    let rebuild = world
        .run("migrate")
        .advised_rebuild()
        .expect("the migration is refused");

    assert_eq!(world.state(), before);
    world.run(&rebuild).ok();
    world.verify();
}

#[test]
fn text_that_becomes_a_number_is_read_by_the_sources_decimal_mark() {
    let world = world("delivery: snapshot, decimal: ','", "k: text, v: text");
    world.load("s", 1, "k;v / A;1.250").ok();

    world.edit("v: text", "v: numeric");
    rebuild_as_advised(&world);
    assert_eq!(world.q("select v from sat_a_history"), "1250");
}

#[test]
fn a_timestamp_that_gains_a_zone_is_read_in_the_sources_zone() {
    let world = world(
        "delivery: snapshot, timezone: Europe/Berlin",
        "k: text, v: timestamp",
    );
    world.load("s", 1, "k,v / A,2024-01-05 10:00:00").ok();

    world.edit("v: timestamp", "v: timestamptz");
    rebuild_as_advised(&world);
    assert_eq!(
        world.q("select v at time zone 'UTC' from sat_a_history"),
        "2024-01-05 09:00:00"
    );
}

#[test]
fn a_number_that_becomes_text_gets_its_zeros_from_the_old_files() {
    let world = world("delivery: snapshot", "k: integer, v: text");
    world.write("day_2024-01-01.csv", "k,v\n007,x\n");
    world.run("run").ok();

    world.edit("k: integer", "k: text");
    rebuild_as_advised(&world);
    world.load("s", 2, "k,v / 007,x / A08,y").ok();
    assert_eq!(
        world.q("select string_agg(k, ' ' order by k) from sat_a_history"),
        "007 A08"
    );
}

#[test]
fn a_lost_spelling_with_no_file_refuses_the_rebuild() {
    let world = world("delivery: snapshot", "k: integer, v: text");
    world.load("s", 1, "k,v / 007,x").ok();
    std::fs::remove_file(world.path("day1.csv")).unwrap();
    let before = world.state();

    world.edit("k: integer", "k: text");
    world.run("rebuild hub_k").refused(&["`k`", "--allow-loss"]);
    assert_eq!(world.state(), before);
}

#[test]
fn another_derivation_of_a_key_holds_for_all_of_history() {
    let columns = "code: text, k: { substring: { of: code, start: 1, length: 3 } }, v: text";
    let world = world("delivery: snapshot", columns);
    world.load("s", 1, "code,v / ABCD1,x").ok();

    world.edit("length: 3", "length: 4");
    rebuild_as_advised(&world);
    world.load("s", 2, "code,v / ABCD1,x").ok();
    assert_eq!(world.q("select k, deleted from sat_a_history"), "ABCD f");
}

#[test]
fn another_column_for_a_roles_key_makes_no_reversal() {
    let world = World::new(
        "sources: { s: { delivery: snapshot, columns: { buyer: text, payer: text, amount: integer } } }
hubs: { c: { key: k } }
links: { sale: { kind: counter, from: s, hubs: [{ hub: c, key: buyer }], columns: [amount] } }",
    );
    world.load("s", 1, "buyer,payer,amount / A,B,10").ok();

    world.edit("key: buyer", "key: payer");
    rebuild_as_advised(&world);
    world.load("s", 2, "buyer,payer,amount / A,B,10").ok();
    assert_eq!(
        world.q(
            "select k, counter from link_sale join (select * from hub_c offset 0) c using (c_hk)"
        ),
        "B 1"
    );
}

#[test]
fn a_number_that_has_ordered_rows_cannot_become_text() {
    let world = world(
        "delivery: delta, order_by: n",
        "k: text, v: text, n: integer",
    );
    world.load("s", 1, "k,v,n / A,old,9").ok();
    let before = world.state();

    world.edit("n: integer", "n: text");
    world.run("migrate").ends(2, &["`s.n`"]);
    world.run("rebuild sat_a").ends(2, &["`s.n`"]);
    assert_eq!(world.state(), before);
}

#[test]
fn an_old_event_stays_stale_when_the_rows_identity_changes() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    order_by: n
    operation: { column: op, delete: D, of: o }
    columns: { op: text, n: integer, ord: text, line: integer, amount: integer }
hubs: { o: { key: ord } }
links:
  order_line: { from: s, hubs: o, key: line }
  p: { kind: counter, from: s, hubs: o, key: line, columns: amount }",
    );
    world.load("s", 1, "op,n,ord,line,amount / U,9,O1,1,5").ok();

    world.edit("of: o }", "of: order_line }");
    rebuild_as_advised(&world);
    world
        .load("s --allow-stale", 2, "op,n,ord,line,amount / U,4,O1,1,999")
        .ok();
    assert_eq!(world.q("select sum(counter * amount) from link_p"), "5");
}

#[test]
fn a_bare_name_means_the_dimension_if_its_hub_need_not_be_rebuilt() {
    let world = World::new(
        "sources: { s: { delivery: snapshot, columns: { k: text, v: text } } }
hubs: { customer: { key: k } }
satellites: { a: { of: customer, from: s, columns: [v] } }
dimensions: { customer: { from: a } }",
    );
    world.load("s", 1, "k,v / A,1").ok();

    assert!(world.csv("rebuild customer").contains("dim_customer"));
    assert_eq!(world.q("select count(*) from loads"), "1");
}

#[test]
fn a_rebuild_keeps_a_former_sources_versions_unless_their_loss_is_allowed() {
    let world = world("delivery: delta", "k: text, v: text");
    let versions = "select string_agg(v, ' ' order by ldts) from sat_a_history";
    world.loads("s", "k,v", &["A,York", "A,Leeds"]);

    world.edit("{ s: {", "{ crm: {");
    world.edit("from: s", "from: crm");
    world.load("crm", 3, "k,v / A,Hull").ok();
    world.run("rebuild sat_a").ok();
    assert_eq!(world.q(versions), "York Leeds Hull");

    let before = world.state();
    assert!(
        world
            .csv("rebuild sat_a --allow-loss --dry-run")
            .contains("sat_a,")
    );
    assert_eq!(world.state(), before);

    world.run("rebuild sat_a --allow-loss").ok();
    assert_eq!(world.q(versions), "Hull");
    world.verify();
}

#[test]
fn check_against_sees_with_no_database_what_needs_a_rebuild() {
    let world = world(
        "delivery: snapshot",
        "code: text, k: { upper: code }, v: text",
    );
    let check = || world.run("--db postgresql://%2Fnowhere/none check --against old/model.yml");
    world.write("old/model.yml", world.read("model.yml"));

    world.edit("satellites: {", "satellites: { b: { of: k, from: s },");
    assert!(check().ok().contains("sat_b"));

    world.edit("upper", "lower");
    assert!(check().ends(2, &[]).contains("rawvault rebuild sat_a"));
}

#[test]
fn another_formula_of_a_personal_column_fills_it_from_the_files() {
    let columns = "k: text, a: text, b: text, c: text, v: { coalesce: [a, b], personal: k }";
    let world = world("delivery: snapshot", columns);
    world.load("s", 1, "k,a,b,c / A,,,x").ok();

    world.edit("[a, b]", "[a, b, c]");
    rebuild_as_advised(&world);
    assert_eq!(world.q("select v from sat_a_history"), "x");
}

#[test]
fn keys_that_become_one_are_spelled_as_the_first_of_them() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { c: text } } }
hubs: { customer: { key: c, from: s } }",
    );
    world.load("s", 1, "c / a / A").ok();

    world.edit("from: s", "from: s, ignore_case: true");
    world.run("rebuild customer").ok();

    assert_eq!(world.q("select c from hub_customer where load_id > 0"), "a");
    world.verify();
}
