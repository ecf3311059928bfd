//! Which rows a link's views `_current` and `_as_of` have.

use crate::support::World;

const MEMBERS: &str = "
sources:
  s: { delivery: snapshot, columns: { k: text, club: text, fee: integer } }
  other: { delivery: snapshot, scope: region, columns: { k: text, club: text, region: text } }
hubs: { k: { key: k }, club: { key: club } }
links: { member: { hubs: [k, club] } }
satellites:
  status: { of: member, from: s, driving_key: [k] }
  listed: { of: member, from: other, columns: [region] }
  fee: { of: member, from: s, columns: [fee] }
";

fn members(world: &World, view: &str) -> String {
    world.q(&format!(
        "select k, club from link_member_{view} order by 1, 2"
    ))
}

#[test]
fn a_relationship_is_left_out_while_no_effectivity_satellite_has_it_in_force() {
    let world = World::new(MEMBERS);

    world.loads(
        "s",
        "k,club,fee",
        &["A,red,1 / B,red,1", "A,blue,1 / B,blue,1"],
    );
    assert_eq!(members(&world, "current"), "A blue; B blue");

    world
        .load("other", 3, "k,club,region / B,red,N / C,red,N")
        .ok();
    assert_eq!(members(&world, "current"), "A blue; B blue; B red; C red");

    world.load("other", 4, "k,club,region / B,red,N").ok();
    world.load("s", 5, "k,club,fee / A,red,1 / B,blue,1").ok();
    assert_eq!(members(&world, "current"), "A red; B blue; B red");
    assert_eq!(members(&world, "as_of('2024-01-01Z')"), "A red; B red");
    assert_eq!(members(&world, "as_of('2024-01-02Z')"), "A blue; B blue");
    world.verify();
}

#[test]
fn the_views_follow_their_effectivity_satellites_through_the_model() {
    let world = World::new(MEMBERS);
    world.loads(
        "s",
        "k,club,fee",
        &["A,red,1 / B,red,1", "A,blue,1 / B,red,1"],
    );
    world.q("create view mine as select * from link_member_current");

    // The table is made anew, since its key has another length.
    world.edit(
        "sources:",
        "hash_keys: { rules: automate_dv, algorithm: md5 }\nsources:",
    );
    world.run("rebuild hub_k").ok();
    assert_eq!(world.q("select count(*) from mine"), "2");

    world.q("alter table sat_status add edited_by_hand text");
    world.run("rebuild sat_status").ok();
    assert_eq!(members(&world, "current"), "A blue; B red");

    // A satellite with values of its own does not say when a relationship ends.
    world.edit("  status:", "  # status:");
    world.run("drop sat_status --yes").ok();
    assert_eq!(members(&world, "current"), "A blue; A red; B red");
    world.verify();
}

#[test]
fn an_effectivity_satellite_can_change_its_columns_and_stop_being_one() {
    let world = World::new(MEMBERS);
    world.edit("driving_key: [k]", "driving_key: [k], columns: [fee]");
    world.loads("s", "k,club,fee", &["A,red,1", "A,blue,1"]);
    world
        .run("diff member")
        .ends(0, &["`rawvault diff sat_status`"]);

    world.edit("fee: integer", "fee: bigint");
    assert!(!world.csv("migrate").contains("link_member"));

    world.edit("driving_key: [k], columns", "end_date: true, columns");
    world.run("rebuild sat_status").ok();
    assert_eq!(members(&world, "current"), "A blue; A red");
    world.verify();
}

#[test]
fn a_counter_link_shows_each_row_once_with_its_balance() {
    let world = World::new(
        "
sources: { s: { delivery: snapshot, columns: { k: text } } }
hubs: { k: { key: k } }
links: { tally: { kind: counter, from: s, hubs: [k] } }",
    );
    let days = [
        ("a / b / b / c / d", "a 1; b 2; c 1; d 1"),
        ("a / a / b / d", "a 2; b 1; d 1"),
        ("a / a / a / c / d", "a 3; c 1; d 1"),
    ];

    world.loads("s", "k", &days.map(|(rows, _)| rows));

    for (day, (_, balances)) in (1..).zip(days) {
        let query =
            format!("select k, counter from link_tally_as_of('2024-01-0{day}Z') order by 1");
        assert_eq!(world.q(&query), balances);
    }
    assert_eq!(
        world.q("select k, counter, load_id from link_tally_current order by 1"),
        "a 3 3; c 1 3; d 1 1"
    );
}
