//! How other tools than Debezium write their events: flags, empty positions, old keys and absent members.

use crate::support::World;

const CURRENT: &str = "select k, v from sat_a_current order by 1";

/// A stream of keys and values, in a satellite and in a counter link.
fn stream(settings: &str, columns: &str) -> World {
    World::new(&format!(
        "sources: {{ s: {{ delivery: cdc, {settings}, columns: {{ {columns}, k: text, v: text }} }} }}
hubs: {{ k: {{ key: k }} }}
links: {{ l: {{ kind: counter, from: s, hubs: [k], columns: [v] }} }}
satellites: {{ a: {{ of: k, from: s, columns: [v] }} }}"
    ))
}

/// The satellite, the link and `export` all have these rows, and the journal gives them again.
#[track_caller]
fn assert_rows(world: &World, expected: &str) {
    assert_eq!(world.q(CURRENT), expected);
    assert_eq!(
        world.q("select k, v from link_l_current order by 1"),
        expected
    );
    let exported = world.run("export s --columns k,v --format csv").ok();
    let rows = exported
        .lines()
        .skip(1)
        .map(|row| row.replace(',', " ").trim().to_owned());
    assert_eq!(Vec::from_iter(rows).join("; "), expected.replace(" ∅", ""));

    let history = world.history();
    world.run("rebuild hub_k").ok();
    assert_eq!(world.history(), history);
}

#[test]
fn a_flag_that_says_false_is_no_deletion() {
    for (ty, no, yes) in [
        ("boolean", "false", "true"),
        ("text", "N", "Y"),
        ("integer", "0", "1"),
    ] {
        let world = stream(
            "operation: { deleted_if_set: gone, of: k }",
            &format!("gone: {ty}"),
        );

        world.loads(
            "s",
            "k,v,gone",
            &[
                &format!("A,x,{no} / B,y, / C,z,{no}"),
                &format!("C,z,{yes}"),
            ],
        );
        assert_rows(&world, "A x; B y");
    }
}

const WITH_OPERATION: &str = "operation: { column: op, delete: D, of: k }";

#[test]
fn an_empty_position_sorts_first_until_its_key_has_one() {
    let world = stream(
        &format!("{WITH_OPERATION}, order_by: [n, $line]"),
        "op: text, n: integer",
    );

    world
        .load("s", 1, "op,n,k,v / U,-5,A,new / I,,A,old / I,,B,old")
        .ok();
    world.load("s", 2, "op,n,k,v / I,,B,newer / I,,C,old").ok();
    world
        .load("s", 3, "op,n,k,v / I,,A,lost")
        .refused(&["day3.csv:2", "`order_by` is empty"]);
    assert_rows(&world, "A new; B newer; C old");

    world
        .load("s --as-snapshot", 3, "op,n,k,v / I,,A,copy")
        .ok();
    assert_rows(&world, "A copy");
}

#[test]
fn the_same_holds_for_a_delta() {
    let world = World::new(
        "sources: { s: { delivery: delta, order_by: n, on_bad_row: quarantine, columns: { n: text, k: text, v: text } } }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [v] } }",
    );

    world.loads(
        "s",
        "n,k,v",
        &[",A,old / ,B,old", "07,A,new", ",A,lost / ,B,newer"],
    );
    assert_eq!(world.q(CURRENT), "A new; B newer");
    assert_eq!(world.q("select raw from quarantine"), ",A,lost");
}

#[test]
fn two_events_at_one_position_get_advice_that_does_not_trust_the_input() {
    let world = stream(
        &format!("{WITH_OPERATION}, order_by: n"),
        "op: text, n: integer",
    );

    world
        .load("s", 1, "op,n,k,v / U,1,A,x / U,1,A,y")
        .refused(&["`$line` only if the input has the log's order"]);
}

const OLD_KEY: &str =
    "order_by: $line, operation: { column: op, delete: D, of: k, old_key: { k: was } }";

#[test]
fn an_update_ends_the_old_key_that_it_names() {
    let world = stream(OLD_KEY, "op: text, was: text");

    world
        .load("s", 1, "op,was,k,v / I,,A,x / I,,B,y / I,,C,z")
        .ok();
    world
        .load("s", 3, "op,was,k,v / U,A,D,x / U,D,E,x / U, B ,B,w / D,C,,")
        .ok();
    assert_rows(&world, "B w; E x");

    world.load("s --late", 2, "op,was,k,v / U,B,F,y").ok();
    assert_rows(&world, "B w; E x; F y");
    world.run("undo 2 --yes").ok();
    assert_rows(&world, "A x; C z; F y");

    world.edit("{ k: was }", "{ v: was }");
    world.run("check").ends(2, &["`old_key`"]);
}

#[test]
fn an_absent_member_is_as_before_in_an_update_and_null_in_an_insert() {
    let world = stream(
        &format!("{OLD_KEY}, unchanged_if_absent: true"),
        "op: text, was: { optional: true }",
    );
    let inserts =
        ["A", "B", "C"].map(|key| format!(r#"{{"op": "I", "k": "{key}", "v": "{key}"}}"#));
    world
        .load(
            "s",
            1,
            &(inserts.join(" / ") + r#" / {"op": "I", "k": "N"}"#),
        )
        .ok();

    world
        .load(
            "s",
            2,
            r#"{"op": "U", "k": "A"} / {"op": "U", "k": "D", "was": "C"}"#,
        )
        .ok();
    world
        .load(
            "s",
            3,
            r#"{"op": "U", "k": "B", "v": null} / {"op": "U", "k": "D"}"#,
        )
        .ok();
    assert_rows(&world, "A A; B ∅; D C; N ∅");

    world
        .load("s", 4, r#"{"op": "U", "k": "unknown"}"#)
        .refused(&["no earlier value"]);
}

const KEY_CHANGES: &str = "
sources:
  src:
    delivery: cdc
    operation: { column: op, delete: D, upsert: [N], of: thing, old_key: { k: old_k } }
    unchanged_if_absent: true
    order_by: [lsn, $line]
    columns:
      op: text
      lsn: integer
      k: text
      old_k: { optional: true }
      v: { optional: true }
hubs: { thing: { key: k } }
satellites: { thing: { of: thing, from: src, columns: [v] } }";

#[test]
fn a_key_change_that_comes_again_keeps_its_own_values() {
    for reused_at in [2, 3] {
        let world = World::new(KEY_CHANGES);
        let change = format!(
            r#"{{"op":"U","lsn":2,"k":"9","old_k":"1"}} / {{"op":"I","lsn":{reused_at},"k":"1","v":"other"}}"#
        );
        world
            .load("src", 1, r#"{"op":"I","lsn":1,"k":"1","v":"one"}"#)
            .ok();
        world.load("src", 2, &change).ok();
        world
            .load("src", 3, &(change + r#" / {"op":"N","lsn":4,"k":"5"}"#))
            .ok();

        assert_eq!(
            world.q("select k, v from sat_thing_current order by k"),
            "1 other; 5 ∅; 9 one"
        );
        world.verify();
    }
}

#[test]
fn a_deletion_may_have_only_its_old_key_unless_that_is_personal() {
    let world = World::new(KEY_CHANGES);
    world
        .load("src", 1, "op,lsn,k,v / I,1,ann,x / I,2,bob,y")
        .ok();
    world.load("src", 2, "op,lsn,k,old_k / D,3,,bob").ok();
    assert_eq!(world.q("select v from sat_thing_current"), "x");
    world.verify();

    world.edit(" k: text", " k: { personal: thing }");
    world.run("check").ends(2, &["a deletion and an insert"]);
}
