//! A vault of an earlier format opens whole, and one of a newer format is refused.

use crate::support::{THINGS, World, fixture, is_citus, restored};

#[test]
fn a_newer_format_is_refused() {
    let world = World::new(THINGS);
    world.loads("src", "k,v", &["k1,1 / k2,1", "k1,2 / k2,1"]);

    world.q("update vault_format set version = 4");

    for command in ["migrate", "run", "verify", "loads"] {
        world
            .run(command)
            .ends(2, &["format version 4", "upgrade rawvault"]);
    }
}

#[test]
fn a_vault_of_format_1_opens_whole() {
    let world = restored("1");
    let changes = world.csv("migrate");
    let upgrade = [
        "upgrade the vault to format 3",
        "renew the views of link_pair",
        "renew the views of link_sale",
        "renew the views of sat_pair",
        "renew the views of sat_prices",
        "renew the views of ref_code",
        "index hub_thing by k",
        r#""index hub_thing by load_id, ldts""#,
        "index hub_partner by p",
        r#""index hub_partner by load_id, ldts""#,
        r#""index link_pair by load_id, ldts""#,
        r#""index link_sale by load_id, ldts""#,
        r#""index link_event by load_id, ldts""#,
        r#""index sat_thing by load_id, ldts""#,
        r#""index sat_pair by load_id, ldts""#,
        r#""index sat_prices by load_id, ldts""#,
        "index ref_code by k",
        r#""index ref_code by load_id, ldts""#,
        "index dim_thing by k",
    ];
    assert!(
        upgrade.iter().all(|change| changes.contains(change)),
        "{changes}"
    );
    assert_eq!(
        changes == format!("change / {}", upgrade.join(" / ")),
        !is_citus(),
        "{changes}"
    );
    world.verify();
    assert_eq!(
        world.csv("balance sale --sum price --as-of 2024-01-02"),
        "rows,price / 2,17.00"
    );

    let before = world.dump();
    world.write("same.jsonl", fixture("1", "last.jsonl"));
    assert_eq!(
        world
            .csv("load src same.jsonl --ldts 2024-01-09")
            .matches(",0")
            .count(),
        12
    );

    world.run("undo 6 --yes").ok();
    assert_eq!(world.dump(), before);
}

#[test]
fn a_vault_of_format_1_is_read_as_it_is_and_keeps_its_head_when_it_migrates() {
    let world = restored("1");
    let head = world.q("select chain from loads order by position desc limit 1");
    let rows = world.dump();

    // Citus must first spread the tables over its workers.
    if !is_citus() {
        world.verify();
        world.run("export src").ok();
        world.run("history thing b").ok();
        assert_eq!(world.q("select version from vault_format"), "1");
    }
    world.run("migrate").ok();

    assert_eq!(world.q("select version from vault_format"), "3");
    assert_eq!(world.dump(), rows);
    world.run(&format!("verify --head {head}")).ok();
}

#[test]
fn a_restatement_that_needs_a_load_from_before_the_journal_is_refused_by_name() {
    let world = restored("1");
    let rows = world.dump();

    world
        .run("undo 1 --yes")
        .refused(&["load 2", "older than the journal"]);

    assert_eq!(world.dump(), rows);
}

#[test]
fn a_vault_of_format_2_opens_whole() {
    let world = restored("2");
    world.run("migrate").ok();
    let rows = world.dump();

    world.verify();
    assert_eq!(
        world.csv("balance sale --sum price --as-of 2024-01-02"),
        "rows,price / 2,18.00"
    );
    assert_eq!(
        world.csv("balance sale --sum price --as-of 2024-01-02 --known-at 3"),
        "rows,price / 2,17.00"
    );

    // Every batch in its journal can be read, and gives the same rows again.
    world.run("rebuild hub_thing").ok();
    assert_eq!(world.dump(), rows);
}
