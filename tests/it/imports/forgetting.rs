//! Erasures and purges reach imported rows.

use super::{MODEL, MOVES, SHIPPING, VERSIONS, import, imported, load};
use crate::support::{World, everything};

#[test]
fn an_erasure_reaches_imported_rows_and_holds_for_later_imports() {
    let world = World::new(
        "
sources:
  s: { delivery: snapshot, columns: { id: integer, order_no: text, city: { personal: customer }, street: { personal: customer } } }
hubs: { customer: { key: id, from: s }, order: { key: order_no } }
satellites:
  a: { of: customer, from: s, columns: [city] }
  shipping: { of: order, from: s, columns: [street] }",
    );
    let shipping = "('o1', 'Quince Lane', '2023-01-01', 1), ('o2', 'Elm Row', '2023-01-01', 2)";

    import(
        &world,
        "sat_shipping",
        "order_no, street, ldts, unread",
        shipping,
    )
    .ends(2, &["`id`", "erasure"]);
    import(
        &world,
        "sat_shipping",
        "order_no, street, ldts, id",
        shipping,
    )
    .ok();
    world.run("erase customer 1 --reason asked --yes").ok();
    import(&world, "sat_a", VERSIONS, MOVES).ok();

    let stored = everything(&world.session, "vault");
    assert!(
        ["Quince", "York", "Hull"]
            .iter()
            .all(|value| !stored.contains(value)),
        "{stored}"
    );
    assert_eq!(
        world.q("select order_no, street from sat_shipping_current order by 1"),
        "o1 ∅; o2 Elm Row"
    );
    world.verify();

    world.run("erase customer 2 --reason asked --yes").ok();
    let stored = everything(&world.session, "vault");
    assert!(
        !stored.contains("Elm Row") && !stored.contains("Bath"),
        "{stored}"
    );
    world.verify();
}

#[test]
fn an_erasure_reaches_the_old_rows_of_an_undone_import() {
    let world = World::new(SHIPPING);
    let rows = "('o1', 'Quince Lane', '2023-01-01', 1), ('o2', 'Elm Row', '2023-01-01', 2)";
    import(&world, "sat_shipping", "order_no, street, ldts, id", rows).ok();
    world
        .load("s", 1, "id,order_no,street / 3,o3,Mill Lane")
        .ok();
    world.run("undo 1 --yes").ok();

    for (customer, street) in [(1, "Quince"), (2, "Elm")] {
        world.run("rebuild sat_shipping").ok();
        world
            .run(&format!("erase customer {customer} --reason asked --yes"))
            .ok();

        assert!(!everything(&world.session, "vault").contains(street));
        world.verify();
    }
    assert_eq!(
        world.q("select street from sat_shipping_history"),
        "Mill Lane"
    );
}

#[test]
fn an_erasure_finds_the_owner_that_an_import_has_left_empty() {
    let world = World::new(SHIPPING);
    import(
        &world,
        "sat_shipping",
        "order_no, street, ldts",
        "('o1', 'Quince Lane', '2023-01-01')",
    )
    .ends(2, &["`id`"]);
    import(
        &world,
        "sat_shipping",
        "order_no, street, ldts, id",
        "('o1', 'Quince Lane', '2023-01-01', null)",
    )
    .ok();
    world
        .load("s", 1, "id,order_no,street / 1,o1,Quince Court")
        .ok();

    world.run("erase customer 1 --reason asked --yes").ok();

    assert!(!everything(&world.session, "vault").contains("Quince"));
    world.verify();
}

#[test]
fn a_purge_within_or_after_an_import_keeps_what_was_in_force() {
    for before in ["2023-02-15", "2023-04-01", "2024-01-02"] {
        let world = imported(MODEL);
        load(&world, 1, "1,Hull,10,2022-12-01").ok();
        load(&world, 3, "1,Rye,12,2022-12-01").ok();
        let answers = || {
            let balance = world.csv(&format!("balance sale --as-of {before}"));
            balance
                + &world.q(&format!(
                    "select id, city from sat_a_as_of('{before}Z') order by 1"
                ))
        };
        let old_answers = answers();

        world
            .run(&format!("purge --before {before} --reason old --yes"))
            .ok();
        world.verify();
        world.run("rebuild hub_customer").ok();

        assert_eq!(answers(), old_answers);
        assert_eq!(world.csv("balance sale"), "rows,price / 1,12");
        assert!(!everything(&world.session, "vault").contains("York"));
        world.run("undo 1 --yes").ends(2, &["purge"]);
        world.verify();
    }
}
