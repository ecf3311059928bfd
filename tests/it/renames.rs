//! Renaming columns and tables, and dropping tables.

use crate::support::{Things, World};

const MODEL: &str = "
sources: { s: { delivery: snapshot, columns: { k: text, city: text } } }
hubs: { k: { key: k } }
satellites:
  a: { of: k, from: s, columns: [city] }
";

const SECOND_SATELLITE: &str = "  b: { of: k, from: s, columns: [city] }\n";

fn loaded(model: &str) -> World {
    let world = World::new(model);

    world.load("s", 1, "k,city / A,York").ok();
    world
}

fn rename_city(world: &World) {
    world.edit("city: text", "town: { was: city, header: [town, city] }");
    world.edit("[city]", "[town]");
}

#[test]
fn a_rename_keeps_history_and_the_users_view_and_writes_no_version() {
    let world = loaded(MODEL);
    world.q("create view public.mart as select k, city from sat_a_current");

    rename_city(&world);
    world.edit("a: {", "place: { was: a,");
    world.load("s", 2, "k,city / A,York").ok();
    world.load("s", 3, "k,town / A,Hull").ok();

    let versions = "select string_agg(town || extract(day from ldts), ' ' order by ldts) from sat_place_history";
    assert_eq!(world.q(versions), "York1 Hull3");
    assert_eq!(
        world.q("select city, to_regclass('sat_a') is null from public.mart"),
        "Hull t"
    );
    assert_eq!(world.csv("export s --as-of 2024-01-01"), "k,town / A,York");
    world.verify();
}

#[test]
fn the_vault_remembers_a_name_when_was_is_removed() {
    let world = loaded(MODEL);
    rename_city(&world);
    world.run("migrate").ok();

    world.edit("was: city, ", "");
    world.load("s", 2, "k,town / A,York").ok();
    world.run("rebuild sat_a").ok();
    assert_eq!(world.q("select town from sat_a_history"), "York");

    world.edit("k: text,", "k: text, city: { header: other },");
    world.run("migrate").ends(2, &["`city`"]);
}

#[test]
fn a_was_that_names_something_in_the_model_is_an_error() {
    let world = World::new(&(MODEL.to_string() + SECOND_SATELLITE));

    world.edit("b: {", "b: { was: a,");
    world.run("check").ends(2, &["`was: a`"]);
}

#[test]
fn a_rebuild_that_looks_like_a_rename_is_refused() {
    let world = loaded(MODEL);
    let before = world.state();

    world.edit("city: text", "town: { header: city }");
    world.edit("[city]", "[town]");
    world
        .run("rebuild sat_a")
        .ends(2, &["was: city", "--allow-loss"]);
    assert_eq!(world.state(), before);
}

#[test]
fn a_dropped_table_comes_back_from_the_journal() {
    let whole = MODEL.to_string() + SECOND_SATELLITE;
    let world = loaded(&whole);
    world.run("drop sat_b --yes").ends(2, &["is in the model"]);

    world.write("model.yml", MODEL);
    world.run("drop sat_b --yes").ok();
    assert_eq!(world.q("select to_regclass('sat_b') is null"), "t");
    world.verify();

    world.write("model.yml", whole);
    world.run("migrate").ok();
    assert_eq!(world.q("select city from sat_b_current"), "York");
    world.verify();
}

#[test]
fn a_drop_takes_no_view_of_the_users_and_needs_an_answer() {
    let world = loaded(&(MODEL.to_string() + SECOND_SATELLITE));
    world.write("model.yml", MODEL);
    let before = world.state();

    world.run("drop sat_b").ends(2, &["--yes"]);
    world.q("create view public.mart as select * from sat_b_current");
    world.run("drop sat_b --yes").ends(2, &["mart"]);
    assert_eq!(world.state(), before);
}

#[test]
fn an_undo_first_makes_a_pending_rename() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { c: text } } }
hubs: { customer: { key: c, from: s } }",
    );
    world.loads("s", "c", &["a", "a / b"]);

    world.edit("customer: { key", "person: { was: customer, key");
    world.run("undo 2 --yes").ok();

    assert_eq!(world.q("select c from hub_person where load_id > 0"), "a");
}

#[test]
fn a_renamed_source_keeps_its_loads() {
    let world = Things::default().setting("files: 'd_{ldts}.csv'").world();
    world.write("d_2024-03-01.csv", "k,v\nA,1\nB,1\n");
    world.run("run").ok();

    world.write(
        "model.yml",
        world
            .read("model.yml")
            .replace("src", "shop")
            .replace("delivery:", "was: src, delivery:"),
    );
    world.write("d_2024-03-02.csv", "k,v\nA,2\n");
    world.run("run").ok();

    assert_eq!(world.q("select count(*) from loads"), "2");
    assert_eq!(world.q("select k, v from sat_thing_current"), "A 2");
    world.run("rebuild sat_thing").ok();
    assert_eq!(
        world.q("select count(*) from sat_thing where load_id > 0"),
        "4"
    );
    world.verify();
}

#[test]
fn a_renamed_column_is_found_under_its_old_header_and_its_new_one() {
    let world = loaded(MODEL);
    world.edit("city: text", "town: { was: city, optional: true }");
    world.edit("[city]", "[town]");

    world.load("s", 2, "k,city / A,Bath").ok();
    world.load("s", 3, "k,town / A,Hull").ok();
    for both in ["k,town,city", "k,Town,city", "k,town,City"] {
        world
            .load("s", 4, &format!("{both} / A,Ely,Rye"))
            .refused(&["twice", "`header`"]);
    }

    assert_eq!(
        world.q("select town from sat_a_history order by ldts"),
        "York; Bath; Hull"
    );
}

#[test]
fn an_old_name_that_is_another_columns_header_is_left_to_that_column() {
    let world = loaded(MODEL);
    world.edit(
        "city: text",
        "town: { was: city }, region: { header: city }",
    );
    world.edit("[city]", "[town]");

    world.load("s", 2, "k,town,city / A,Bath,South").ok();

    assert_eq!(world.csv("export s"), "k,town,region / A,Bath,South");
}
