//! A vault that imports another's first days and loads the rest, against the one that has loaded them all.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;

use super::trial::check;
use crate::support::{Run, World, day};

const MODEL: &str = "
sources:
  s:
    delivery: snapshot
    totals: none
    columns: { k: integer, p: integer, city: text, price: integer, seen: integer, since: date }
hubs: { k: { key: k }, p: { key: p } }
links:
  pair: { hubs: [k, p] }
  sale: { kind: counter, from: s, hubs: [k, p], columns: [price], measures: { price: price } }
  sighting: { kind: transactional, from: s, hubs: [k], key: [seen], columns: [city] }
satellites:
  plain: { of: k, from: s, columns: [city], untracked: [seen] }
  dated: { of: k, from: s, columns: [price], end_date: true }
  set: { of: p, from: s, kind: multi_active, columns: [price] }
  partner: { of: pair, from: s, driving_key: [k] }
  tracked: { of: k, from: s, kind: tracking }
  priced: { of: k, from: s, columns: [price], valid: { from: since } }
references: { code: { key: k, from: s, columns: [city] } }
dimensions: { k: { from: [plain, dated] } }
pits: { k: { of: k, satellites: [plain, dated], schedule: { daily: forever } } }
summaries: { sales: { of: sale, by: [p] } }
";

const DAYS: u32 = 5;

/// Each table, with the old vault's rows of it.
const QUERIES: [(&str, &str); 9] = [
    ("link_sale", "select * from vault.link_sale_history"),
    ("link_sighting", "select * from vault.link_sighting_current"),
    ("sat_plain", "select * from vault.sat_plain_history"),
    ("sat_dated", "select * from vault.sat_dated_history"),
    ("sat_set", "select * from vault.sat_set_history"),
    ("sat_partner", "select * from vault.sat_partner_history"),
    ("sat_tracked", "select * from vault.sat_tracked_history"),
    ("sat_priced", "select * from vault.sat_priced_history"),
    ("ref_code", "select * from vault.ref_code_history"),
];

/// For each key its partner, its city and its price.
type Snapshot = BTreeMap<u8, (u8, u8, u8)>;

fn load(world: &World, snapshots: &[Snapshot], days: impl Iterator<Item = u32>) {
    for n in days {
        let mut text = String::from("k,p,city,price,seen,since");
        for (key, (partner, city, price)) in &snapshots[n as usize - 1] {
            text += &format!(
                " / {key},{partner},c{city},{price},{n},2023-0{}-01",
                1 + city
            );
        }
        world.load("s --late --allow-shrink", n, &text).ok();
    }
}

#[test]
fn an_imported_history_equals_a_loaded_one_and_an_undo_takes_it_back() {
    let snapshots = vec(
        btree_map(0..4u8, (0..2u8, 0..2u8, 0..2u8), 1..4),
        DAYS as usize,
    );
    let order = Just(QUERIES.to_vec()).prop_shuffle();

    check(
        3,
        (snapshots, order, 0..=QUERIES.len()),
        |(snapshots, queries, early)| {
            let old = World::new(MODEL);
            load(&old, &snapshots, 1..=DAYS);

            let new = World::new(MODEL);
            let import = |&(table, query): &(&str, &str)| {
                let query = format!("{query} where ldts <= '{}Z'", day(3));
                let mut command = new.command(&format!("import {table} --connection"));
                Run::of(command.args([&old.url, "--query", &query])).ok();
            };

            // Some tables get their past only when they have their later loads.
            queries[..early].iter().for_each(import);
            load(&new, &snapshots, [5, 4].into_iter());
            queries[early..].iter().for_each(import);
            assert_eq!(new.history(), old.history());
            new.verify();

            for table in ["hub_k", "hub_p", "ref_code"] {
                new.run(&format!("rebuild {table}")).ok();
            }
            assert_eq!(new.history(), old.history());

            for import in new
                .q("select load_id from loads where imported is not null")
                .split("; ")
            {
                new.run(&format!("undo {import} --yes")).ok();
            }
            let later = World::new(MODEL);
            load(&later, &snapshots, 4..=DAYS);
            assert_eq!(new.history(), later.history());
            new.verify();
        },
    );
}
