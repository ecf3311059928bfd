//! A change stream goes on after one of its columns is renamed.

use super::{CDC, values};
use crate::support::World;

fn loaded() -> World {
    let world = World::new(
        "
sources:
  s:
    delivery: cdc
    order_by: at
    unchanged: SAME
    operation: { column: op, delete: D, of: k }
    columns: { a: text, b: text, v: text, u: text, at: integer, op: text }
hubs: { k: { key: [a, b] } }
satellites: { x: { of: k, from: s, columns: [v], untracked: [u] } }",
    );

    world
        .load("s", 1, "a,b,v,u,at,op / A,B,one,u1,5,I / A,B,one,u2,10,U")
        .ok();
    world
}

const NEXT_EVENT: &str = "a,b,v,u,at,op / A,B,two,SAME,12,U";

#[test]
fn as_before_takes_the_value_that_came_under_the_old_name() {
    let world = loaded();
    world.edit(" u: text", " w: { was: u }");
    world.edit("[u]", "[w]");

    world.load("s", 2, NEXT_EVENT).ok();

    assert_eq!(world.q("select v, w from sat_x_current"), "two u2");
    world.verify();
}

#[test]
fn a_part_of_the_key_may_get_a_name_that_sorts_elsewhere() {
    let world = loaded();
    world.edit("{ a: text", "{ z: { was: a }");
    world.edit("[a, b]", "[z, b]");

    world.load("s", 2, NEXT_EVENT).ok();

    assert_eq!(world.q("select z, v, u from sat_x_current"), "A two u2");
    world.verify();
}

#[test]
fn a_text_in_order_by_must_keep_its_length() {
    let world = values(&format!("{CDC}, order_by: at"), "op: text, at: text");
    world.load("s", 1, "op,at,k,v / I,9,A,old").ok();
    world.edit("order_by: at", "order_by: place");
    world.edit("at: text", "place: { was: at }");

    world
        .load("s", 2, "op,place,k,v / U,10,A,new")
        .refused(&["`place`"]);
}
