//! An imported deletion keeps its place in the source's order.

use super::import;
use crate::support::World;

const MODEL: &str = "
sources:
  s:
    delivery: cdc
    order_by: n
    operation: { column: op, delete: D, of: k }
    columns: { k: text, v: text, n: integer, op: text }
hubs: { k: { key: k } }
satellites: { a: { of: k, from: s, columns: [v] } }";

const COLUMNS: &str = "k, v, n, deleted, ldts";

const DELETED_TWICE: &str = "('A', 'x', 1, false, '2023-01-01'), \
    ('A', null, 5, true, '2023-01-02'), ('A', null, 9, true, '2023-01-03')";

#[test]
fn an_event_between_two_deletions_does_not_bring_the_key_back() {
    let world = World::new(MODEL);
    import(&world, "sat_a", COLUMNS, DELETED_TWICE).ok();

    world.load("s", 1, "k,v,n,op / A,y,7,U / B,z,8,I").ok();

    assert_eq!(world.q("select k from sat_a_current"), "B");
    world.verify();
}

#[test]
fn a_deletion_of_a_key_with_no_version_must_come_as_an_event() {
    let world = World::new(MODEL);
    let rows = format!("{DELETED_TWICE}, ('B', null, 9, true, '2023-01-03')");

    import(&world, "sat_a", COLUMNS, &rows).refused(&["row 4", "load it as a deletion"]);

    import(&world, "sat_a", COLUMNS, DELETED_TWICE).ok();
    world.load("s", 1, "k,v,n,op / B,,9,D").ok();
    world.load("s", 2, "k,v,n,op / B,y,7,U / C,z,8,I").ok();
    assert_eq!(world.q("select k from sat_a_current"), "C");
}
