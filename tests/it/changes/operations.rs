//! What an update, a deletion, a truncate and a before image do to a row.

use super::{CDC, CURRENT, HEADER, live, orders, values};

#[test]
fn a_deletion_with_only_its_key_ends_all_that_its_row_gave() {
    let world = orders("");

    world.loads("s", HEADER, &["I,1,O1,C1,Ada,10 / I,2,O2,C1,Ada,20"]);
    world.load("s", 2, "op,at,o / D,3,O2").ok();

    assert_eq!(live(&world), "O1 C1 10");
    assert_eq!(
        world.q("select c, name from sat_customer_current"),
        "C1 Ada"
    );
    world
        .load("s", 3, "op,at,o / U,4,O1")
        .refused(&["lacks `amount`"]);
}

#[test]
fn an_update_counters_the_old_row_and_ends_its_relationship() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,O1,C1,Ada,10 / I,2,O2,C1,Ada,20",
            "U,3,O1,C2,Bo,11 / U,4,O1,C3,Cy,12 / D,5,O2,,,",
        ],
    );

    assert_eq!(live(&world), "O1 C3 12");
    assert_eq!(
        world.q("select amount, counter from link_sale where ldts = (select max(ldts) from loads) order by 1"),
        "10 -1; 12 1; 20 -1"
    );
    assert_eq!(
        world.q("select amount from sat_order_history where o = 'O1' order by ldts, seq"),
        "10; 11; 12"
    );
}

#[test]
fn a_column_that_is_set_marks_a_deletion() {
    let world = values(
        "delivery: cdc, operation: { deleted_if_set: deleted_at, of: k }",
        "deleted_at: timestamptz",
    );
    let inserts = r#"{"k": "A", "v": "x", "deleted_at": null} / {"k": "B", "v": "y"}"#;

    world.load("s", 1, inserts).ok();
    world
        .load("s", 2, r#"{"k": "A", "deleted_at": "soon"}"#)
        .refused(&["deleted_at", "soon"]);
    world
        .load(
            "s",
            2,
            r#"{"k": "B", "deleted_at": "2024-03-02T08:00:00Z"}"#,
        )
        .ok();

    assert_eq!(world.q(CURRENT), "A x");
}

#[test]
fn an_operation_that_is_not_listed_never_blanks_a_row() {
    let world = values(CDC, "op: text");

    world.load("s", 1, "op,k,v / insert,A,x").ok();
    world
        .load("s", 2, "op,k,v / REMOVE,A,")
        .refused(&["REMOVE", "`upsert`"]);

    world.edit("delete: D", "delete: D, upsert: [M]");
    world.load("s", 2, "op,k,v / m,A,y").ok();
    assert_eq!(world.q(CURRENT), "A y");
}

#[test]
fn a_truncate_ends_the_rows_before_it_whenever_it_comes() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,A,C1,Ada,1 / I,6,B,C2,Bo,2",
            "I,2,C,C3,Cy,3 / T,5,,,, / I,7,D,C4,Di,4",
            "I,3,E,C5,Ed,5",
        ],
    );

    assert_eq!(live(&world), "B C2 2; D C4 4");
    assert_eq!(
        world.q("select name from sat_customer_current order by 1"),
        "Bo; Di"
    );
}

#[test]
fn a_truncate_that_comes_again_spares_the_rows_of_its_own_position() {
    let world = orders("");

    world.loads("s", HEADER, &["T,5,,,, / I,5,A,C,Ada,1", "T,5,,,,"]);

    assert_eq!(live(&world), "A C 1");
}

#[test]
fn a_before_image_changes_nothing_unless_the_key_has_changed() {
    let world = orders("");

    world.loads(
        "s",
        HEADER,
        &[
            "I,1,A,C,Ada,1 / I,1,B,C,Ada,2",
            "U,2,A,C,Ada,5 / B,2,A,C,Ada,1 / B,3,B,C,Ada,2 / U,3,Z,C,Ada,2",
        ],
    );

    assert_eq!(live(&world), "A C 5; Z C 2");
    assert_eq!(
        world.q("select o from sat_order_history where deleted"),
        "B"
    );
}
