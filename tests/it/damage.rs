//! `verify` finds each kind of damage, and names the table and the key or load.

use crate::support::World;

fn vault() -> World {
    let world = World::example("sales");
    world.write(
        "more.yml",
        "satellites: { names: { of: customer, from: crm, kind: multi_active, columns: [name] } }\npits: { customer: { of: customer } }\nbridges: { bought: { from: customer, path: [sale] } }",
    );
    world.run("run").ok();
    world
}

macro_rules! damages {
    ($($name:ident: $damage:literal => $table:literal, $finding:literal;)*) => {$(
        #[test]
        fn $name() {
            let world = vault();
            world.verify();
            world.q($damage);
            let findings = world.run("verify").ends(1, &["verify found"]);
            assert!(findings.lines().any(|line| line.starts_with($table) && line.contains("FAILED") && line.contains($finding)), "{findings}");
        }
    )*};
}

damages! {
    an_edited_business_key: "update hub_product set product_no = 'X' where product_no = 'TEA'" => "hub_product", "\"X\", load 1: the hash key";
    an_edited_amount: "update link_sale set price = 99 where receipt_no = 1005" => "link_sale", "\"1005\", sold_at=\"2024-03-02T12:30:00\", quantity=\"1\", price=\"99\", load 3: the hash key";
    an_amount_that_is_no_number: "update link_sale set price = 'NaN' where receipt_no = 1005" => "link_sale", "`price`";
    an_edited_payload: "update sat_customer_details set city = 'X' where city = 'Leeds'" => "sat_customer_details", "\"C001\", load 4: the hashdiff";
    an_edited_payload_with_its_hashdiff: "update sat_customer_details set city = 'X', hashdiff = sha256('city=X|name=Ada') where city = 'Leeds'" => "sat_customer_details", "load 4: its rows differ";
    an_edited_member_of_a_set: "update sat_names set name = 'X' where name = 'Ben'" => "sat_names", "\"C002\", load 2: the hashdiff";
    an_edited_counter: "update link_sale set counter = 2 where receipt_no = 1005" => "link_sale", "load 3: its rows differ";
    an_edited_load_date: "update hub_product set ldts = '2020-01-01Z' where product_no = 'TEA'" => "hub_product", "load 1: its rows differ";
    an_added_row: "insert into hub_product values (sha256('NEW'), now(), 'pos', 3, 'NEW')" => "hub_product", "load 3: has 1 rows where the ledger has 0";
    a_removed_row: "delete from link_sale where receipt_no = 1005" => "link_sale", "load 3: has 5 rows where the ledger has 6";
    a_removed_ghost: "delete from hub_product where load_id = 0" => "hub_product", "ghost row";
    an_orphan_link: "delete from hub_product where product_no = 'POT'" => "link_sale", "\"1004\", sold_at=\"2024-03-01T16:20:00\", quantity=\"1\", price=\"24.5\": an orphan";
    an_orphan_satellite: "delete from hub_customer where customer_no = 'C003'" => "sat_customer_details", "an orphan: hub_customer";
    a_negative_balance: "delete from link_sale where receipt_no = 1003 and counter > 0" => "link_sale", "\"1003\", sold_at=\"2024-03-01T11:05:00\", quantity=\"1\", price=\"10\": a negative balance";
    a_broken_end_date: "update sat_customer_details set ledts = '9999-12-31Z' where city = 'Leeds'" => "sat_customer_details", "\"C001\": an end date";
    a_drifted_dimension: "update dim_customer set city = 'X' where name = 'Ben'" => "dim_customer", "\"C002\": its rows have drifted";
    a_repeated_surrogate_key: "update dim_customer set sk = 1 where name = 'Ben'" => "dim_customer", "sk=1";
    a_drifted_pit: "update pit_customer set sat_names_seq = 1 where as_of = '2024-03-02Z'" => "pit_customer", "as_of=2024-03-02";
    a_drifted_bridge: "delete from bridge_bought where as_of = '2024-03-03Z'" => "bridge_bought", "as_of=2024-03-03";
    an_edited_ledger_entry: "update loads set rows_read = 5 where load_id = 3" => "loads", "load 3";
    a_removed_ledger_entry: "delete from loads where load_id = 3" => "loads", "load 4";
    a_cut_ledger: "delete from loads where load_id = 6" => "sat_customer_details", "load 6: has 1 rows where the ledger has 0";
}

#[test]
fn a_kept_head_shows_a_ledger_that_was_cut_cleanly() {
    let world = World::new(crate::support::THINGS);
    world.loads("src", "k,v", &["a,1", "a,1"]);
    let head = world.run("verify").ok().split_whitespace().last().unwrap().to_owned();
    world.load("src", 3, "k,v / a,1").ok();
    world.run(&format!("verify --head {head}")).ok();
    world.q("delete from loads where load_id > 1");
    world.verify();
    assert!(world.run(&format!("verify --head {head}")).ends(1, &[]).contains("cut or rewritten"));
}
