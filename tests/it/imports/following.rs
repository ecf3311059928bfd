//! Model changes, closes and derived sources take imported rows into account.

use super::{MODEL, RECORDS, SALES, VERSIONS, import, imported, load};
use crate::support::World;

#[test]
fn imported_rows_follow_a_rename_and_refuse_a_column_that_they_lack() {
    let world = imported(MODEL);
    load(&world, 1, "1,Hull,10,2022-12-01").ok();

    world.edit("city: text", "town: { was: city, header: city }");
    world.edit(
        "a: { of: customer, from: s, columns: [city]",
        "place: { was: a, of: customer, from: s, columns: [town]",
    );
    world.edit("from: a", "from: place");
    world.run("migrate").ok();
    world.run("rebuild sat_place").ok();
    assert_eq!(
        world.q("select count(*), min(town) from sat_place_history"),
        "4 Bath"
    );

    world.edit("[town]", "[town, sold]");
    let before = world.state();
    world
        .run("migrate")
        .ends(2, &["an import", "`sold`", "optional"]);
    assert_eq!(world.state(), before);

    world.edit("sold: date", "sold: { type: date, optional: true }");
    world.run("migrate").ok();
    assert_eq!(
        world.q("select town, sold from sat_place_history where id = 1 order by ldts"),
        "York ∅; Hull ∅; Hull 2022-12-01"
    );
    world.verify();

    world.run("undo 1 --yes").ok();
    assert_eq!(world.q("select town from sat_place_history"), "Hull");
    world.verify();
}

#[test]
fn an_import_that_changes_a_closed_period_says_so() {
    let world = World::new(MODEL);
    load(&world, 1, "1,Hull,10,2022-12-01").ok();
    world.run("close sale --through 2022-12-31").ok();

    import(&world, "link_sale", RECORDS, SALES).ends(4, &["closed through 2022-12-31"]);

    assert_eq!(world.csv("balance sale"), "rows,price / 1,10");
    world.verify();
}

#[test]
fn a_derived_source_follows_an_import_and_its_undo() {
    let world = imported(
        &MODEL
            .replace("hubs: { customer", "  cities: { reads: [sat_a], query: select city from sat_a, columns: { city: text } }\nhubs: { customer")
            .replace("dimensions:", "references: { city: { key: city, from: cities } }\ndimensions:"),
    );
    load(&world, 1, "1,Rye,,").ok();
    let history = "select city, ldts::date, deleted from ref_city_history order by 2, 1";

    assert_eq!(
        world.q(history),
        "Hull 2023-03-01 f; Hull 2024-01-01 t; Rye 2024-01-01 f"
    );
    import(&world, "ref_city", "city, ldts", "('York', '2020-01-01')").ends(2, &["derived"]);

    world.run("undo 1 --yes").ok();
    assert_eq!(world.q(history), "Rye 2024-01-01 f");
    world.verify();
}

#[test]
fn an_answer_says_if_a_derived_source_has_batches_among_the_imported_dates() {
    let world = World::new(
        "
sources:
  s: { delivery: snapshot, columns: { id: integer, city: text } }
  till: { delivery: snapshot, columns: { id: integer, price: integer } }
  fact: { reads: [sat_a, sat_sale], query: 'select id, city from sat_a join sat_sale using (id)', columns: { id: integer, city: text } }
hubs: { customer: { key: id } }
satellites:
  a: { of: customer, from: s, columns: [city] }
  sale: { of: customer, from: till, columns: [price] }
  fact: { of: customer, from: fact, columns: [city] }",
    );
    let moves = "(1, 'York', '2024-01-01', false), (1, 'Hull', '2024-01-03', false), (1, 'Ely', '2024-01-05', false)";
    import(&world, "sat_a", VERSIONS, moves).ok();
    world
        .run("balance sat_fact --as-of 2024-01-04")
        .refused(&["before"]);

    world.load("till", 2, "id,price / 1,10").ok();

    world
        .run("balance sat_fact --as-of 2024-01-04")
        .ends(0, &["before 2024-01-05", "imported changes of sat_a"]);
}

#[test]
fn imported_versions_that_differ_only_in_a_newly_untracked_column_become_one() {
    let model = MODEL.replace("columns: [city]", "columns: [city, price]");
    let versions =
        "(1, 'York', 1, '2023-01-01'), (1, 'York', 2, '2023-02-01'), (1, 'Hull', 2, '2023-03-01')";
    let imported = |model: &str| {
        let world = World::new(model);
        import(&world, "sat_a", "id, city, price, ldts", versions).ok();
        world
    };
    let world = imported(&model);
    let untracked = model.replace(
        "columns: [city, price]",
        "columns: [city, price], untracked: [price]",
    );

    world.write("model.yml", &untracked);
    world.run("rebuild sat_a").ok();
    assert_eq!(world.history(), imported(&untracked).history());
    assert_eq!(world.q("select count(*) from sat_a_history"), "2");

    world.write("model.yml", &model);
    world.run("rebuild sat_a").ok();
    assert_eq!(world.q("select count(*) from sat_a_history"), "3");
    world.verify();

    world.write("model.yml", &untracked);
    world.run("rebuild sat_a").ok();
    let shown = world.history();
    world
        .run("purge --before 2023-02-15 --reason old --yes")
        .ok();
    assert_eq!(world.history(), shown);
}
