//! Imported history is stored as it was, and later loads go on from it.

use super::{DIMENSION, HEADER, MODEL, MOVES, VERSIONS, import, import_snapshot, imported, load};
use crate::support::{Run, World};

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

#[test]
fn a_large_import_fills_its_tables_and_their_dimension() {
    let world = World::new(MODEL);
    let query = "select n % 25000 as id, 'c' || n as city, \
        timestamptz '2020-01-01Z' + n * interval '1 s' as ldts from generate_series(1, 50000) n";

    Run::of(world.command("import sat_a --threads 2 --query").arg(query)).ok();
    load(&world, 1, "1,c25001,,").ok();

    let counts =
        "select count(*), count(*) filter (where is_current), count(distinct id) from dim_customer";
    assert_eq!(world.q(counts), "50000 1 25000");
    world.verify();
}
