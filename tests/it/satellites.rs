//! Keys, and the history of each kind of satellite.

use crate::support::{Run, THINGS, Things, World};

const HISTORY: &str =
    "select k, v, ldts, ledts, deleted, is_current from sat_thing_history order by k, ldts, seq";

/// Orders, each with one warehouse at a time, from a delta with these further keys.
fn partners(source: &str) -> World {
    World::new(&format!(
        "
sources:
  src: {{ delivery: delta, {source} }}
hubs: {{ order: {{ key: o }}, warehouse: {{ key: w }} }}
links: {{ ships: {{ hubs: [order, warehouse] }} }}
satellites: {{ ships: {{ of: ships, from: src, driving_key: [order], end_date: true }} }}
"
    ))
}

fn ordered_things() -> World {
    Things::default()
        .delivery("delta")
        .setting("order_by: n")
        .columns("n: integer, k: text, v: text")
        .world()
}

#[test]
fn each_version_ends_where_the_next_starts_whether_or_not_that_is_stored() {
    for satellite in ["columns: [v], end_date: true", "columns: [v]"] {
        let world = Things::default().satellite(satellite).world();

        world.loads("src", "k,v", &["k,red", "k,blue", "k,red"]);

        assert_eq!(
            world.q(HISTORY),
            "k red t1 t2 f f; k blue t2 t3 f f; k red t3 open f t"
        );
        assert_eq!(
            world.q("select v from sat_thing_as_of('2024-01-02 23:59Z')"),
            "blue"
        );
        assert_eq!(world.q("select k, v from sat_thing_current"), "k red");
        assert_eq!(
            world.q(
                "select rsrc, v from sat_thing where thing_hk = decode(repeat('00', 32), 'hex')"
            ),
            "SYSTEM ∅"
        );
        world.verify();
    }
}

#[test]
fn letter_case_is_a_change() {
    let world = World::new(THINGS);
    world.loads("src", "k,v", &["k,acme", "k,Acme"]);
    assert_eq!(world.q(HISTORY), "k acme t1 t2 f f; k Acme t2 open f t");
}

#[test]
fn keys_are_trimmed_and_keep_their_case_and_zeros() {
    for (hub, keys) in [
        ("key: k", "007; 7; A1; a1; straße"),
        ("key: k, ignore_case: true", "007; 7; a1; straße"),
    ] {
        let world = Things::default().hub(hub).world();

        world.loads(
            "src",
            "k,v",
            &["a1,x / A1,x / \" a1 \",x / 007,x / 7,x / straße,x"],
        );

        assert_eq!(
            world.q("select k from hub_thing where load_id > 0 order by 1"),
            keys
        );
        world.verify();
    }
}

#[test]
fn parts_of_a_key_never_run_together() {
    let world = World::new(
        "{ sources: { src: { delivery: delta, \
         columns: { a: text, b: text } } }, hubs: { pair: { key: [a, b], from: src } } }",
    );
    let keys = r"4,56 / 45,6 / x|,y / x,|y / x, / x,\N";

    world.loads("src", "a,b", &[keys, keys]);
    assert_eq!(
        world.q("select load_id, count(*) from hub_pair group by 1 order by 1"),
        "0 1; 1 6"
    );

    world
        .load("src", 3, "a,b,c / ,,1")
        .refused(&["day3.csv:2", "`a`, `b` is empty"]);
    world.verify();
}

#[test]
fn an_instant_is_one_value_in_any_zone() {
    let world = Things::default().columns("k: text, v: timestamptz").world();

    world.load("src", 1, "k,v / k,2024-03-01T12:00:00Z").ok();
    world.q(&format!(
        "alter database {0} set timezone = 'Pacific/Auckland'; \
         alter database {0} set datestyle = 'German, DMY'",
        world.database_name()
    ));
    world.write("later.csv", "k,v\nk,2024-03-01 21:00:00+09\n");
    Run::of(
        world
            .command("load src later.csv --ldts 2024-01-02")
            .env("TZ", "America/Lima"),
    )
    .ok();

    assert_eq!(world.q(HISTORY), "k 2024-03-01 12:00:00+00 t1 open f t");
    assert_eq!(world.q("select ldts from loads order by 1"), "t1; t2");
    world.verify();
}

#[test]
fn a_repeat_is_one_row_and_a_contradiction_is_refused() {
    let world = World::new(THINGS);

    world.load("src", 1, "k,v / k,a / k,a").ok();
    assert_eq!(world.q(HISTORY), "k a t1 open f t");

    let before = world.state();
    world.load("src", 2, "k,v / k,a / j,x / k,b").refused(&[
        "k=\"k\"",
        "day2.csv:2",
        "day2.csv:4",
        "order_by",
    ]);
    assert_eq!(world.state(), before);
}

#[test]
fn order_by_keeps_both_versions() {
    let world = ordered_things();

    world.load("src", 1, "k,v,n / k,b,10 / k,a,9").ok();
    assert_eq!(world.q(HISTORY), "k a t1 t1 f f; k b t1 open f t");

    world
        .load("src", 2, "k,v,n / k,c,11 / k,d,11")
        .refused(&["add a column to `order_by` that tells them apart"]);
    world
        .load("src", 2, "k,v,n / k,c,")
        .refused(&["`order_by` is empty", "has a position"]);
    world.verify();
}

#[test]
fn overlapping_extracts_make_no_false_history() {
    let world = ordered_things();

    world.loads("src", "k,v,n", &["k,a,1 / k,b,2", "k,b,3 / k,c,4 / k,b,5"]);
    world
        .load("src", 3, "k,v,n / k,b,3 / k,c,4 / k,b,5")
        .ends(0, &["2 rows skipped"]);
    assert_eq!(
        world.q("select v, n from sat_thing_history order by ldts, seq"),
        "a 1; b 2; c 4; b 5"
    );
    world.verify();
}

#[test]
fn only_a_snapshot_deletes() {
    for (delivery, history) in [
        (
            "snapshot",
            "k1 x t1 t2 f f; k1 x t2 t4 t f; k1 x t4 open f t; k2 y t1 open f t",
        ),
        ("delta", "k1 x t1 open f t; k2 y t1 open f t"),
    ] {
        let world = Things::default().delivery(delivery).world();

        world.loads(
            "src",
            "k,v",
            &["k1,x / k2,y", "k2,y", "k2,y", "k1,x / k2,y"],
        );

        assert_eq!(world.q(HISTORY), history);
        assert_eq!(
            world.q("select count(distinct hashdiff) from sat_thing_history where k = 'k1'"),
            "1"
        );
        world.verify();
    }
}

#[test]
fn a_driving_key_has_one_partner_at_a_time() {
    let history = "select o, w, ldts, deleted from sat_ships_history order by o, w, ldts, seq";
    let world = partners("columns: { o: text, w: text }");

    world.loads("src", "o,w", &["o,w1 / other,w1", "o,w2", "o,w1"]);
    assert_eq!(
        world.q(history),
        "o w1 t1 f; o w1 t2 t; o w1 t3 f; o w2 t2 f; o w2 t3 t; other w1 t1 f"
    );
    assert_eq!(
        world.q("select o, w from sat_ships_as_of('2024-01-02Z') order by 1"),
        "o w2; other w1"
    );
    assert_eq!(
        world.q("select w from link_ships_current where o = 'o'"),
        "w1"
    );
    assert_eq!(
        world.q("select count(*) from link_ships where load_id > 0"),
        "3"
    );

    world
        .load("src", 4, "o,w / o,w1 / o,w3")
        .refused(&["two partners"]);
    world.verify();

    let world = partners("order_by: n, columns: { n: integer, o: text, w: text }");
    world
        .load("src", 1, "o,w,n / o,w1,1 / other,w1,1 / o,w2,2 / o,w1,3")
        .ok();
    assert_eq!(
        world.q(history),
        "o w1 t1 f; o w1 t1 t; o w1 t1 f; o w2 t1 f; o w2 t1 t; other w1 t1 f"
    );
    assert_eq!(
        world.q("select o, w from sat_ships_current order by 1"),
        "o w1; other w1"
    );
    world.verify();
}

#[test]
fn a_multi_active_set_changes_as_a_whole() {
    let world = Things::default()
        .satellite("kind: multi_active, columns: [v], end_date: true")
        .world();

    world.loads(
        "src",
        "k,v",
        &["k,x / k, / j,y", "k, / j,y / k,x / k,x", "k,x / j,y", "j,y"],
    );

    assert_eq!(
        world
            .q("select ldts, ledts, v, deleted from sat_thing_history where k = 'k' order by 1, 3"),
        "t1 t3 x f; t1 t3 ∅ f; t3 t4 x f; t4 open x t"
    );
    world.verify();
}

#[test]
fn cdc_keeps_every_step_and_deletes_only_what_it_names() {
    let world = World::new(
        "
sources:
  src:
    delivery: cdc
    operation: { column: op, delete: D, of: line }
    order_by: n
    columns: { op: text, n: integer, o: text, c: text, name: text, quantity: integer }
hubs: { order: { key: o }, customer: { key: c } }
links: { line: { hubs: [order], key: [] }, buyer: { from: src, hubs: [order, customer] } }
satellites:
  line: { of: line, from: src, columns: [quantity], end_date: true }
  customer: { of: customer, from: src, columns: [name] }
",
    );

    world.loads(
        "src",
        "op,n,o,c,name,quantity",
        &[
            "I,1,k,c1,Ann,5 / D,2,k,,,? / I,3,k,c1,Ann,6 / D,4,unknown,,,",
            "d,5,k,,,",
        ],
    );
    assert_eq!(
        world.q("select o, n, quantity, deleted, ledts from sat_line_history order by ldts, seq"),
        "k 1 5 f t1; k 2 5 t t1; k 3 6 f t2; k 5 6 t open"
    );
    assert_eq!(
        world.q("select quantity from sat_line_as_of('2024-01-01Z')"),
        "6"
    );
    assert_eq!(
        world.q("select c, name from sat_customer_current"),
        "c1 Ann"
    );

    world
        .load("src", 3, "op,n,o,c,name,quantity / DELETE,6,k,c1,Ann,6")
        .refused(&["\"DELETE\" is no known operation", "`delete`"]);
    world.verify();
}

#[test]
fn a_tracking_satellite_has_a_row_for_each_sighting() {
    let world = Things::default().satellite("kind: tracking").world();

    world.loads("src", "k,v", &["a,1 / b,1 / a,2", "a,1", "b,1"]);

    assert_eq!(
        world.q("select k, ldts from sat_thing_history order by 1, 2"),
        "a t1; a t2; b t1; b t3"
    );
    world.verify();
}

#[test]
fn a_reference_keeps_history_by_its_natural_key() {
    let world = World::new(
        "{ sources: { src: { delivery: snapshot, \
         columns: { k: text, v: text } } }, references: { code: { key: k, from: src, \
         columns: [v] } } }",
    );

    world.loads(
        "src",
        "k,v",
        &["DE,Germany / YU,Yugoslavia", "DE,Deutschland"],
    );

    assert_eq!(
        world.q("select k, v, ldts, deleted from ref_code_history order by 1, 3"),
        "DE Germany t1 f; DE Deutschland t2 f; YU Yugoslavia t1 f; YU Yugoslavia t2 t"
    );
    world.verify();
}

#[test]
fn an_untracked_column_makes_no_version() {
    let world = Things::default()
        .columns("k: text, v: text, seen: integer")
        .satellite("columns: [v], untracked: [seen], end_date: true")
        .world();

    world.loads("src", "k,v,seen", &["k,a,1", "k,a,2", "k,b,3"]);

    assert_eq!(
        world.q("select v, seen from sat_thing_history order by ldts"),
        "a 1; b 3"
    );
}

#[test]
fn a_transactional_link_is_written_once_and_takes_satellites() {
    let world = World::new(
        "
sources: { src: { delivery: delta, \
    columns: { id: integer, c: text, amount: numeric, state: text } } }
hubs: { customer: { key: c } }
links: { payment: { kind: transactional, hubs: [customer], key: [id], columns: [amount] } }
satellites: { payment: { of: payment, from: src, columns: [state] } }
",
    );

    world.loads(
        "src",
        "id,c,amount,state",
        &["1,a,5,open", "1,a,5.0,paid / 2,a,7,open"],
    );
    assert_eq!(
        world.q("select id, amount, ldts from link_payment order by 1"),
        "1 5 t1; 2 7 t2"
    );
    assert_eq!(
        world.q("select c, id, state from sat_payment_current order by 2"),
        "a 1 paid; a 2 open"
    );

    world
        .load("src", 3, "id,c,amount,state / 1,a,6,paid")
        .refused(&["other values", "counter link"]);
    world
        .load("src", 3, "id,c,amount,state / 3,a,6,open / 3,a,6,open")
        .refused(&["day3.csv:3", "counter link"]);
    world.verify();
}

#[test]
fn an_optional_role_with_a_collision_code_is_the_unknown_key_when_empty() {
    let world = World::new(
        "
sources: { src: { delivery: delta, rsrc: { column: system }, \
    columns: { code: { constant: ERP }, k: text, boss: text, system: text } } }
hubs: { person: { key: [code, k] } }
links: { reports: { from: src, hubs: [person, { hub: person, as: boss, key: [code, boss], \
    optional: true }] } }
",
    );

    world.loads("src", "k,boss,system", &["a,,north / b,c,south"]);
    assert_eq!(
        world.q("select code, k, rsrc from hub_person order by 2"),
        "ERP a north; ERP b south; ERP c south; ∅ ∅ SYSTEM"
    );
    assert_eq!(
        world.q(
            "select code, k, boss, boss_hk = decode(repeat('00', 32), 'hex') \
             from link_reports_current order by 2"
        ),
        "ERP a ∅ t; ERP b c f"
    );

    world
        .load("src", 2, "k,boss,system / ,a,north")
        .refused(&["`k` is empty"]);
    world.verify();
}

#[test]
fn a_snapshot_that_repeats_versions_in_line_order_adds_none() {
    let world = Things::default().setting("order_by: [$line]").world();
    world.load("src", 1, "k,v / k,a / k,b").ok();
    world.load("src", 2, "k,v / k,a / k,b").ok();
    assert_eq!(
        world.q("select v from sat_thing_history order by ldts, seq"),
        "a; b"
    );

    world.load("src", 3, "k,v / k,b / k,a").ok();
    assert_eq!(world.q("select v from sat_thing_current"), "a");
    world.verify();
}
