//! The lake equals the vault after each kind of change.

use super::{ALL_TYPES, PLAIN, deliver, deliver_all_types};
use crate::support::{Lake, Run, World};

fn follows_each_change(lake: &Lake) {
    let world = &lake.world;
    deliver_all_types(world, 1, ["Zebedee", "Quentin"]);
    deliver_all_types(world, 3, ["Zebedee", "Roland"]);
    lake.run("run").ends(0, &["published 11 tables"]);
    let contents = lake.assert_equal();
    assert_eq!(contents.tables["link_sale"].reader_version, 1);
    assert_eq!(contents.tables["sat_all"].reader_version, 3);
    assert!(contents.tables["sat_all"].types.join(" ").ends_with(
        "int64 string decimal128(8, 2) decimal128(18, 4) decimal128(38, 10) string double bool date32[day] string timestamp[us] \
         timestamp[us, tz=UTC] string string binary string"
    ));

    // A late file and a plain one.
    deliver_all_types(world, 2, ["Zebulon", "Quentin"]);
    deliver_all_types(world, 4, ["Zebedee", "Roland"]);
    lake.run("run").ok();
    lake.assert_equal();

    deliver_all_types(world, 3, ["Zebra", "Roland"]);
    lake.run("load s d_2024-01-03.csv --replace").ok();
    lake.run("status")
        .ends(4, &["the lake is behind", "rawvault publish"]);
    lake.run("publish").ok();
    lake.run("status").ok();
    lake.assert_equal();

    lake.run("undo 3 --yes").ok();
    lake.run("publish").ok();
    lake.assert_equal();

    world.edit(
        "      small: integer",
        "      tiny: { type: bigint, was: small, header: small }",
    );
    world.edit("[name, small]", "[name, tiny]");
    world.edit("key: small", "key: tiny");
    world.edit("  a: { of", "  person: { was: a, of");
    world.edit("from: a", "from: person");
    lake.run("publish").ends(2, &["rawvault migrate"]);
    lake.run("run").ends(0, &["no longer has sat_a"]);
    assert!(lake.assert_equal().everything.contains("Zebulon"));

    lake.run("erase customer 007 --reason asked --yes")
        .ends(0, &["no longer has sat_a, and it is empty"]);
    let contents = lake.assert_equal();
    assert!(!contents.everything.contains("Zeb") && contents.everything.contains("Quentin"));

    lake.run("purge --before 2024-01-04 --reason old --yes")
        .ok();
    assert!(!lake.assert_equal().everything.contains("Quentin"));
    lake.run("status").ok();
    world.verify();
}

#[test]
fn a_folder_follows_each_change_with_every_column_type() {
    if let Some(lake) = Lake::in_folder(World::new(ALL_TYPES)) {
        follows_each_change(&lake);
    }
}

#[test]
fn a_bucket_follows_each_change_with_every_column_type() {
    if let Some(lake) = Lake::in_bucket(World::new(ALL_TYPES)) {
        follows_each_change(&lake);
    }
}

#[test]
fn imports_and_derived_sources_are_published_too() {
    let derived = "} } }, loud: { reads: [sat_a], query: 'select k, upper(name) as loud from sat_a', columns: { k: text, loud: text } } }";
    let model = PLAIN.replace("} } } }", derived).replace(
        "satellites: {",
        "satellites: { loud: { of: customer, from: loud, columns: [loud] },",
    );
    let Some(lake) = Lake::in_folder(World::new(&model)) else {
        return;
    };
    deliver(&lake.world, 1, "C1,Zebedee");
    lake.run("run").ok();

    Run::of(
        lake.command("import sat_a --query")
            .arg("select 'C1' as k, 'Zebulon' as name, date '2020-01-01' as ldts"),
    )
    .ok();
    lake.run("run").ok();
    assert!(lake.assert_equal().everything.contains("ZEBULON"));

    lake.run("erase customer C1 --reason asked --yes").ok();
    assert!(
        !lake
            .assert_equal()
            .everything
            .to_lowercase()
            .contains("zeb")
    );
}

#[test]
fn a_value_that_only_changes_its_sign_is_published() {
    let model = PLAIN.replace("name: { personal: customer }", "name: 'numeric(8,2)'")
        + "dimensions: { customer: { from: a, type1: [name] } }";
    let Some(lake) = Lake::in_folder(World::new(&model)) else {
        return;
    };

    for (n, line) in [(1, "C1,100"), (2, "C1,-100")] {
        deliver(&lake.world, n, line);
        lake.run("run").ok();
        lake.assert_equal();
    }
}

#[test]
fn a_numeric_with_no_precision_is_a_decimal_while_one_holds_its_values() {
    let model = PLAIN.replace("name: { personal: customer }", "name: numeric");
    let Some(lake) = Lake::in_folder(World::new(&model)) else {
        return;
    };
    let published = |day, line: &str| {
        deliver(&lake.world, day, line);
        lake.run("run").ok();
        let types = &lake.assert_equal().tables["sat_a"].types;
        types.last().unwrap().clone()
    };

    assert_eq!(published(1, "A,998.44"), "decimal128(38, 2)");
    assert_eq!(published(2, "B,3004.4"), "decimal128(38, 2)");
    assert_eq!(published(3, "C,-0.0625"), "decimal128(38, 4)");
    assert_eq!(published(4, &format!("D,{}", "9".repeat(35))), "string");

    lake.run("undo 4 --yes").ok();
    assert_eq!(published(5, "E,1"), "decimal128(38, 4)");
}
