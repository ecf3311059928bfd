//! A business key that is itself personal is replaced by a token.

use super::{ERASE, assert_gone};
use crate::support::World;

#[test]
fn a_personal_key_gets_one_token_in_every_source() {
    let world = World::new(
        "sources:
  crm: { delivery: snapshot, columns: { email: { personal: customer }, tier: text } }
  shop: { delivery: snapshot, columns: { buyer: text, price: integer } }
hubs: { customer: { key: email, ignore_case: true } }
links: { sale: { kind: counter, from: shop, hubs: [{ hub: customer, key: buyer }], columns: [price] } }
satellites: { a: { of: customer, from: crm, columns: [tier] } }
dimensions: { customer: { from: a } }",
    );
    let hash_of_key =
        "select encode(customer_hk, 'hex') from hub_customer where email ilike 'zeb@%'";
    world
        .load(
            "crm",
            1,
            "email,tier / zeb@example.com,gold / ann@example.com,tin",
        )
        .ok();
    world
        .load("shop", 1, "buyer,price / ZEB@example.com,10")
        .ok();
    let hash_key = world.q(hash_of_key);

    world
        .run("erase customer Zeb@example.com --reason r --yes")
        .ok();
    world
        .load(
            "shop",
            2,
            "buyer,price / zeb@example.com,10 / zeb@example.com,2",
        )
        .ok();

    assert_gone(&world, &["zeb@", "ZEB@", &hash_key]);
    let sums_by_tier = "select tier, sum(counter * price), count(*) from link_sale \
        join (select * from sat_a offset 0) a using (customer_hk) group by 1";
    assert_eq!(world.q(sums_by_tier), "gold 12 2");
    assert_eq!(
        world.q("select count(*) from hub_customer where email like 'erased-%'"),
        "1"
    );
    assert!(
        world
            .csv("balance sale --sum price --by buyer --known-at 2")
            .ends_with(",1,10")
    );
}

#[test]
fn another_persons_equal_value_stays_and_their_key_is_found_behind_its_token() {
    let world = World::new(
"sources: { s: { delivery: snapshot, columns: { k: text, email: { personal: customer }, city: { personal: customer }, town: { personal: contact }, n: integer } } }
hubs: { customer: { key: k }, contact: { key: email } }
links: { sale: { kind: counter, from: s, hubs: [customer, contact], columns: [city, town, n] } }");
    world
        .load("s", 1, "k,email,city,town,n / C1,a@example.com,Bonn,Bonn,3")
        .ok();

    world.run(ERASE).ok();
    assert_eq!(
        world.csv("balance sale --sum n --by city,town --known-at 1"),
        "city,town,rows,n / ,Bonn,1,3"
    );

    world
        .run("erase contact a@example.com --reason r --yes")
        .ok();
    assert_gone(&world, &["Bonn", "a@example.com"]);
}

#[test]
fn a_token_never_makes_a_streams_row_count_twice() {
    let world = World::new(
        "sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, of: card }
    columns: { op: text, card: { personal: customer }, c: text, amount: integer }
hubs: { customer: { key: c }, card: { key: card } }
links: { paid: { kind: counter, from: s, hubs: [card, customer], columns: [amount] } }",
    );
    world.run("check").ends(2, &["operation.of"]);

    world.edit("personal: customer", "personal: card");
    world
        .load("s", 1, "op,card,c,amount / I,zed,C1,10 / I,ben,C2,5")
        .ok();
    world.run("erase card zed --reason r --yes").ok();
    world
        .run("erase card zed --reason r --yes --lift")
        .ends(2, &["count twice"]);
    world.load("s", 2, "op,card,c,amount / D,zed,,").ok();

    assert_gone(&world, &["zed"]);
    assert_eq!(world.q("select sum(counter * amount) from link_paid"), "5");
}
