//! `import` gives a table the history that it had elsewhere.

use crate::support::{Run, World, everything};

const MODEL: &str = "
sources:
  s: { files: 'd_{ldts}.csv', delivery: snapshot, columns: { id: integer, city: text, price: integer, sold: date } }
hubs: { customer: { key: id } }
links: { sale: { kind: counter, from: s, hubs: [customer], columns: [price, sold], measures: { price: price }, period: sold } }
satellites: { a: { of: customer, from: s, columns: [city] } }
dimensions: { customer: { from: a } }
";
const HEADER: &str = "id,city,price,sold";
const DIMENSION: &str =
    "select id, city, valid_from::date, valid_to::date from dim_customer order by 1, 3";

const VERSIONS: &str = "id, city, ldts, deleted";
const RECORDS: &str = "id, price, sold, ldts, counter";
const MOVES: &str = "(1, 'York', '2023-01-01', false), (1, 'Hull', '2023-02-01', false), \
    (2, 'Bath', '2023-01-01', false), (2, null, '2023-03-01', true)";
const SALES: &str =
    "(1, 10, '2022-12-01', '2023-01-01', 2), (1, 10, '2022-12-01', '2023-06-01', -1)";

/// `table` may have flags after it.
fn import(world: &World, table: &str, columns: &str, rows: &str) -> Run {
    let query = format!("select * from (values {rows}) t ({columns})");

    Run::of(world.command(&format!("import {table} --query")).arg(query))
}

fn import_snapshot(world: &World, rows: &str) -> Run {
    let relation = format!("(values {rows}) t (id, city, dbt_valid_from, dbt_valid_to)");

    Run::of(world.command("import sat_a --dbt-snapshot").arg(relation))
}

fn load(world: &World, day: u32, lines: &str) -> Run {
    world.load("s --allow-shrink", day, &format!("{HEADER} / {lines}"))
}

fn imported(model: &str) -> World {
    let world = World::new(model);

    import(&world, "sat_a", VERSIONS, MOVES).ok();
    import(&world, "link_sale", RECORDS, SALES).ok();
    world
}

#[test]
fn a_dbt_snapshot_brings_its_deletions_and_returns_and_loading_goes_on() {
    let world = World::new(MODEL);

    import_snapshot(
        &world,
        "(1, 'York', '2023-01-01', '2023-02-01'), (1, 'Hull', '2023-02-01', null), (2, 'Bath', '2023-01-01', '2023-03-01'),
         (3, 'Ely', '2023-01-01', '2023-04-01'), (3, 'Ely', '2023-05-01', null)",
    )
    .ok();
    world.write("d_2024-03-01.csv", format!("{HEADER}\n1,Hull,,\n3,Rye,,\n"));
    world.run("run").ok();
    world.run("rebuild sat_a").ok();

    assert_eq!(
        world.q(DIMENSION),
        "1 York 2023-01-01 2023-02-01; 1 Hull 2023-02-01 9999-12-31; 2 Bath 2023-01-01 2023-03-01; \
         3 Ely 2023-01-01 2023-04-01; 3 Ely 2023-05-01 2024-03-01; 3 Rye 2024-03-01 9999-12-31"
    );
    world.verify();
    world.run("verify --files").ok();
    world.run("status").ok();
}

#[test]
fn a_return_that_dbt_dates_before_its_deletion_is_counted() {
    let world = World::new(MODEL);

    import_snapshot(
        &world,
        "(1, 'York', '2023-01-01', '2023-02-01'), (1, 'York', '2023-01-01', null)",
    )
    .ends(0, &["1 return", "one microsecond"]);

    assert_eq!(
        world.q("select ldts::timestamp, deleted from sat_a_history order by 1"),
        "2023-01-01 00:00:00 f; 2023-02-01 00:00:00 t; 2023-02-01 00:00:00.000001 f"
    );
}

#[test]
fn the_next_snapshot_counters_imported_records() {
    let world = imported(MODEL);
    load(&world, 1, "1,Hull,12,2022-12-01").ok();

    for (day, sum) in [
        ("2023-01-01", "2,20"),
        ("2023-06-01", "1,10"),
        ("2024-01-01", "1,12"),
    ] {
        assert_eq!(
            world.csv(&format!("balance sale --as-of {day}")),
            format!("rows,price / {sum}")
        );
    }
    assert_eq!(world.csv("balance sale --known-at 2"), "rows,price / 1,10");
    world.run("export s").ends(0, &["an import", "left out"]);
    world.run("history customer 2").ok();
    world.run("diff sale --load 2").ok();
    world.run("report -o report.html").ok();
    world.verify();
}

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
fn deltas_and_events_go_on_from_the_imported_versions() {
    for (delivery, operation) in [
        ("delta, order_by: n", "U"),
        (
            "cdc, operation: { column: op, delete: D, of: customer }, order_by: n",
            "U",
        ),
        (
            "cdc, operation: { column: op, delete: D, of: customer }, order_by: n",
            "D",
        ),
    ] {
        let world = World::new(&format!(
            "sources: {{ s: {{ delivery: {delivery}, columns: {{ op: text, n: integer, id: integer, city: text }} }} }}
hubs: {{ customer: {{ key: id }} }}
satellites: {{ a: {{ of: customer, from: s, columns: [city] }} }}"
        ));

        import(&world, "sat_a", VERSIONS, MOVES).ok();
        world
            .load("s", 3, &format!("op,n,id,city / {operation},2,1,Hull"))
            .ok();
        world.load("s --late", 2, "op,n,id,city / U,1,2,Bath").ok();

        let current = if operation == "D" {
            "2 Bath"
        } else {
            "1 Hull; 2 Bath"
        };
        assert_eq!(
            world.q("select id, city from sat_a_current order by 1"),
            current
        );
        assert_eq!(
            world.q("select count(*) from sat_a_history"),
            if operation == "D" { "6" } else { "5" }
        );
        world.verify();
    }
}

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
fn imported_keys_are_hashed_by_another_tools_rules() {
    let world = World::new(&format!(
        "hash_keys: {{ rules: automate_dv }}{}",
        MODEL.replace("id: integer", "id: text")
    ));

    import(
        &world,
        "sat_a",
        VERSIONS,
        "('c1', 'York', '2023-01-01', false), ('C1', 'Hull', '2023-02-01', false)",
    )
    .ok();

    assert_eq!(
        world.q("select customer_hk = decode(md5('C1'), 'hex'), city from sat_a_current"),
        "t Hull"
    );
    world.verify();
}

const SHIPPING: &str = "
sources:
  s: { delivery: snapshot, columns: { id: { type: integer, optional: true }, order_no: text, street: { personal: customer } } }
hubs: { customer: { key: id }, order: { key: order_no } }
links: { ordered: { from: s, hubs: [order, { hub: customer, optional: true }] } }
satellites: { shipping: { of: order, from: s, columns: [street] } }";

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
fn a_row_that_is_older_than_an_imported_one_is_skipped() {
    let world = World::new(
        "
sources: { s: { delivery: delta, order_by: n, columns: { n: integer, id: integer, city: text } } }
hubs: { customer: { key: id } }
satellites: { a: { of: customer, from: s, columns: [city] } }
dimensions: { customer: { from: a } }",
    );
    import(
        &world,
        "sat_a",
        "id, city, ldts, n",
        "(1, 'York', '2023-01-01', 5), (1, 'York', '2023-02-01', 9)",
    )
    .ok();

    world
        .load("s --allow-stale", 1, "n,id,city / 7,1,Stale")
        .ok();

    assert_eq!(world.q("select city from sat_a_current"), "York");
    assert_eq!(world.q(DIMENSION), "1 York 2023-01-01 9999-12-31");
    world.verify();
}

#[test]
fn a_link_that_would_lose_its_deletions_takes_no_snapshot() {
    World::new(SHIPPING)
        .run("import link_ordered --dbt-snapshot old")
        .ends(2, &["satellite"]);
}

#[test]
fn a_large_import_fills_its_tables_and_their_dimension() {
    let world = World::new(MODEL);
    let query = "select n % 25000 as id, 'c' || n as city, timestamptz '2020-01-01Z' + n * interval '1 s' as ldts from generate_series(1, 50000) n";

    Run::of(world.command("import sat_a --threads 2 --query").arg(query)).ok();
    load(&world, 1, "1,c25001,,").ok();

    assert_eq!(world.q("select count(*), count(*) filter (where is_current), count(distinct id) from dim_customer"), "50000 1 25000");
    world.verify();
}
