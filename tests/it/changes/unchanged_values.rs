//! Events with a placeholder for a value that is as before.

use super::{CDC, HEADER, live, orders, values};
use crate::support::World;

#[test]
fn a_cell_that_is_as_before_has_the_rows_last_value_also_after_a_late_batch() {
    let world = orders("unchanged: '?'");

    world
        .load("s", 1, &format!("{HEADER} / I,1,A,C1,Ada,1"))
        .ok();
    world
        .load("s", 3, &format!("{HEADER} / U,3,A,?,Ada,7 / U,4,A,?,Ada,?"))
        .ok();
    assert_eq!(live(&world), "A C1 7");

    world
        .load("s --late", 2, &format!("{HEADER} / U,2,A,C2,Ada,?"))
        .ok();
    assert_eq!(live(&world), "A C2 7");

    world
        .load("s", 4, &format!("{HEADER} / U,5,NEW,C1,Ada,?"))
        .refused(&["day4.csv:2", "`amount`", "no earlier value"]);
    world
        .load("s", 4, &format!("{HEADER} / U,5,?,C1,Ada,1"))
        .refused(&["`o`", "as before"]);
    world.run("undo 1 --yes").refused(&["no earlier value"]);
}

/// A source whose updates may leave `note` out. `satellite` says how that is kept.
fn notes(satellite: &str) -> World {
    let settings = "before: B, of: k }, order_by: at, unchanged: '?', on_bad_row: quarantine";
    let world = values(
        &CDC.replace("of: k }", settings),
        "op: text, at: integer, n: integer",
    );

    world.edit("columns: [v]", satellite);
    world.load("s", 1, "op,at,k,n,v / I,1,A,1,old").ok();
    world
}

const NOTE: &str = "select n, v from sat_a_current";

#[test]
fn a_quarantined_update_is_no_deletion_and_its_readable_values_count_later() {
    let world = notes("columns: [n, v]");

    world
        .load("s", 2, "op,at,k,n,v / B,2,A,1,old / U,2,A,bad,new")
        .ok();
    assert_eq!(world.q(NOTE), "1 old");

    world.load("s", 3, "op,at,k,n,v / U,3,A,5,?").ok();
    assert_eq!(world.q(NOTE), "5 new");

    world
        .load(
            "s",
            4,
            "op,at,k,n,v / U,4,A,bad,? / U,5,A,?,newer / I,5,B,1,x",
        )
        .ok();
    assert_eq!(
        world.q("select n, v from sat_a_current where k = 'A'"),
        "5 new"
    );
    assert_eq!(
        world.q("select count(*) from quarantine where load_id = 4"),
        "2"
    );

    world.run("undo 4 --yes").ok();
    world.run("rebuild sat_a").ok();
    assert_eq!(world.q(NOTE), "5 new");
    assert_eq!(world.csv("export s"), "n,k,v / 5,A,new");
}

#[test]
fn an_untracked_value_that_is_as_before_is_that_of_the_last_event() {
    let world = notes("columns: [n], untracked: [v]");

    world.load("s", 2, "op,at,k,n,v / U,2,A,1,new").ok();
    world.load("s", 3, "op,at,k,n,v / U,3,A,1,?").ok();
    world.load("s", 4, "op,at,k,n,v / U,4,A,2,?").ok();

    assert_eq!(world.q(NOTE), "2 new");
}
