//! What cannot be imported.

use super::{DIMENSION, MODEL, MOVES, RECORDS, SHIPPING, VERSIONS, import, import_snapshot, load};
use crate::support::{World, everything};

#[test]
fn rows_that_are_no_history_are_named_and_nothing_is_written() {
    let world = World::new(MODEL);
    world.run("migrate").ok();
    let before = everything(&world.session, "vault");
    let versions = |rows| import(&world, "sat_a", VERSIONS, rows);

    versions("(1, 'York', '2023-01-01', false), (1, 'Hull', '2023-01-01', false)").refused(&[
        "row 1",
        "row 2",
        "same instant",
    ]);
    versions("(1, 'York', '2023-01-01', false), (null, 'Hull', '2023-01-01', false)")
        .refused(&["row 2", "id"]);
    versions("(1, 'York', null, false)").refused(&["row 1", "ldts"]);
    versions("(1, 'York', 'infinity', false)").refused(&["row 1", "ldts"]);
    versions("(1, 'York', '2999-01-01', false)").refused(&["row 1", "future"]);
    versions("('one', 'York', '2023-01-01', false)").refused(&["row 1", "id"]);
    import(
        &world,
        "link_sale",
        RECORDS,
        "(1, 10, null, '2023-01-01', 1), (1, 10, null, '2023-02-01', -2)",
    )
    .refused(&["row 2", "negative balance -1"]);
    import_snapshot(
        &world,
        "(1, 'York', '2023-01-01', null), (1, 'Hull', '2023-02-01', null)",
    )
    .refused(&["row 1", "row 2", "overlaps"]);

    import(&world, "sat_a", "id, ldts", "(1, '2023-01-01')").ends(2, &["lacks `city`"]);
    import(
        &world,
        "sat_a",
        "id, city, ldts, dbt_valid_to",
        "(1, 'York', '2023-01-01', null)",
    )
    .ends(2, &["--dbt-snapshot"]);
    import(&world, "hub_customer", "id, ldts", "(1, '2023-01-01')").ends(2, &["satellite"]);
    import(&world, "sat_a --dry-run", VERSIONS, MOVES).ok();

    assert_eq!(everything(&world.session, "vault"), before);
}

#[test]
fn an_import_and_the_loads_do_not_overlap() {
    let world = World::new(MODEL);
    let recent = "(1, 'York', '2024-01-02', false)";

    import(&world, "sat_a", VERSIONS, recent).ok();
    load(&world, 2, "1,Hull,,").refused(&["an import", "undo 1"]);
    import(&world, "sat_a", VERSIONS, MOVES).ends(2, &["undo 1"]);

    world.run("undo 1 --yes").ok();
    load(&world, 2, "1,Hull,,").ok();
    import(&world, "sat_a", VERSIONS, recent).refused(&["before the table's first load"]);

    import(&world, "sat_a", VERSIONS, MOVES).ok();
    assert_eq!(
        world.q(DIMENSION),
        "1 York 2023-01-01 2023-02-01; 1 Hull 2023-02-01 9999-12-31; 2 Bath 2023-01-01 2023-03-01"
    );
    world.verify();
}

#[test]
fn a_link_that_would_lose_its_deletions_takes_no_snapshot() {
    World::new(SHIPPING)
        .run("import link_ordered --dbt-snapshot old")
        .ends(2, &["satellite"]);
}
