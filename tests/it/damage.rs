//! `verify` finds each kind of damage, and names the table and the key or load.

use crate::support::{THINGS, World};

fn vault() -> World {
    let world = World::example("sales");
    world.write(
        "more.yml",
        "satellites: { names: { of: customer, from: crm, kind: multi_active, columns: [name] } }\n\
         pits: { customer: { of: customer } }\n\
         bridges: { bought: { from: customer, path: [sale] } }",
    );

    world.run("run").ok();
    world
}

/// After the statement `damage`, `verify` reports `finding` for `table`.
#[track_caller]
fn assert_found(damage: &str, table: &str, finding: &str) {
    let world = vault();
    world.verify();

    world.q(damage);

    let findings = world.run("verify").ends(1, &["verify found"]);
    let mut failures = findings
        .lines()
        .filter(|line| line.starts_with(table) && line.contains("FAILED"));
    assert!(failures.any(|line| line.contains(finding)), "{findings}");
}

#[test]
fn verify_finds_an_edited_business_key() {
    assert_found(
        "update hub_product set product_no = 'X' where product_no = 'TEA'",
        "hub_product",
        "\"X\", load 1: the hash key",
    );
}

#[test]
fn verify_finds_an_edited_amount() {
    assert_found(
        "update link_sale set price = 99 where receipt_no = 1005",
        "link_sale",
        "\"1005\", sold_at=\"2024-03-02T12:30:00\", quantity=\"1\", price=\"99\", \
         load 3: the hash key",
    );
}

#[test]
fn verify_finds_an_amount_that_is_no_number() {
    assert_found(
        "update link_sale set price = 'NaN' where receipt_no = 1005",
        "link_sale",
        "`price`",
    );
}

#[test]
fn verify_finds_an_edited_payload() {
    assert_found(
        "update sat_customer_details set city = 'X' where city = 'Leeds'",
        "sat_customer_details",
        "\"C001\", load 4: the hashdiff",
    );
}

#[test]
fn verify_finds_an_edited_payload_with_its_hashdiff() {
    assert_found(
        "update sat_customer_details set city = 'X', hashdiff = sha256('city=X|name=Ada') \
         where city = 'Leeds'",
        "sat_customer_details",
        "load 4: its rows differ",
    );
}

#[test]
fn verify_finds_an_edited_member_of_a_set() {
    assert_found(
        "update sat_names set name = 'X' where name = 'Ben'",
        "sat_names",
        "\"C002\", load 2: the hashdiff",
    );
}

#[test]
fn verify_finds_an_edited_counter() {
    assert_found(
        "update link_sale set counter = 2 where receipt_no = 1005",
        "link_sale",
        "load 3: its rows differ",
    );
}

#[test]
fn verify_finds_an_edited_load_date() {
    assert_found(
        "update hub_product set ldts = '2020-01-01Z' where product_no = 'TEA'",
        "hub_product",
        "load 1: its rows differ",
    );
}

#[test]
fn verify_finds_an_added_row() {
    assert_found(
        "insert into hub_product values (sha256('NEW'), now(), 'pos', 3, 'NEW')",
        "hub_product",
        "load 3: has 1 rows where the ledger has 0",
    );
}

#[test]
fn verify_finds_a_removed_row() {
    assert_found(
        "delete from link_sale where receipt_no = 1005",
        "link_sale",
        "load 3: has 5 rows where the ledger has 6",
    );
}

#[test]
fn verify_finds_a_removed_ghost() {
    assert_found(
        "delete from hub_product where load_id = 0",
        "hub_product",
        "ghost row",
    );
}

#[test]
fn verify_finds_an_orphan_link() {
    assert_found(
        "delete from hub_product where product_no = 'POT'",
        "link_sale",
        "\"1004\", sold_at=\"2024-03-01T16:20:00\", quantity=\"1\", price=\"24.5\": an orphan",
    );
}

#[test]
fn verify_finds_an_orphan_satellite() {
    assert_found(
        "delete from hub_customer where customer_no = 'C003'",
        "sat_customer_details",
        "an orphan: hub_customer",
    );
}

#[test]
fn verify_finds_a_negative_balance() {
    assert_found(
        "delete from link_sale where receipt_no = 1003 and counter > 0",
        "link_sale",
        "\"1003\", sold_at=\"2024-03-01T11:05:00\", quantity=\"1\", \
         price=\"10\": a negative balance",
    );
}

#[test]
fn verify_finds_a_broken_end_date() {
    assert_found(
        "update sat_customer_details set ledts = '9999-12-31Z' where city = 'Leeds'",
        "sat_customer_details",
        "\"C001\": an end date",
    );
}

#[test]
fn verify_finds_a_drifted_dimension() {
    assert_found(
        "update dim_customer set city = 'X' where name = 'Ben'",
        "dim_customer",
        "\"C002\": its rows have drifted",
    );
}

#[test]
fn verify_finds_a_repeated_surrogate_key() {
    assert_found(
        "update dim_customer set sk = 1 where name = 'Ben'",
        "dim_customer",
        "sk=1",
    );
}

#[test]
fn verify_finds_a_drifted_pit() {
    assert_found(
        "update pit_customer set sat_names_seq = 1 where as_of = '2024-03-02Z'",
        "pit_customer",
        "as_of=2024-03-02",
    );
}

#[test]
fn verify_finds_a_drifted_bridge() {
    assert_found(
        "delete from bridge_bought where as_of = '2024-03-03Z'",
        "bridge_bought",
        "as_of=2024-03-03",
    );
}

#[test]
fn verify_finds_an_edited_ledger_entry() {
    assert_found(
        "update loads set rows_read = 5 where load_id = 3",
        "loads",
        "load 3",
    );
}

#[test]
fn verify_finds_a_removed_ledger_entry() {
    assert_found("delete from loads where load_id = 3", "loads", "load 4");
}

#[test]
fn verify_finds_a_cut_ledger() {
    assert_found(
        "delete from loads where load_id = 6",
        "sat_customer_details",
        "load 6: has 1 rows where the ledger has 0",
    );
}

#[test]
fn a_kept_head_shows_a_ledger_that_was_cut_cleanly() {
    let world = World::new(THINGS);

    world.loads("src", "k,v", &["a,1", "a,1"]);
    let head = world
        .run("verify")
        .ok()
        .split_whitespace()
        .last()
        .unwrap()
        .to_owned();
    world.load("src", 3, "k,v / a,1").ok();
    world.run(&format!("verify --head {head}")).ok();
    world.q("delete from loads where load_id > 1");

    world.verify();
    assert!(
        world
            .run(&format!("verify --head {head}"))
            .ends(1, &[])
            .contains("cut or rewritten")
    );
}
