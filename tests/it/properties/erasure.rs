//! Erasing gives the vault of sources that always sent NULL, and leaves no trace of the values.

use std::collections::BTreeSet;

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use rawvault::{Balance, Erasure, Options, Rows};

use super::trial::{Trial, all_options, assert_same, batch, check, ldts};
use crate::support::{World, everything};

const HEADER: &str = "o,c,name,price,op,n";
const DAYS: usize = 4;

const TABLES: &str = "
hubs: { customer: { key: c }, order: { key: o } }
links:
  placed: { hubs: [order, customer] }
  sale: { kind: counter, from: s, hubs: [order, customer], columns: [name, price] }
  bulk: { kind: counter, from: all, hubs: [customer], columns: [name, price] }
  first: { kind: transactional, from: all, hubs: [customer], key: [o], columns: [born] }
satellites:
  order: { of: order, from: s, columns: [name, label, price], end_date: true }
  quiet: { of: order, from: s, columns: [price], untracked: [name] }
  placed: { of: placed, from: s, columns: [name], driving_key: [order] }
  names: { of: customer, from: all, kind: multi_active, columns: [name] }
  seen: { of: customer, from: all, kind: tracking }
references: { code: { key: o, from: s, columns: [name] } }
dimensions: { order: { from: order, type2: [name], type1: [label] } }
pits: { order: { of: order, at: [2024-01-02, 2024-01-04] } }
bridges: { placed: { from: order, path: [placed], at: [2024-01-03] } }
summaries: { names: { of: sale, by: [customer, name] } }
";

#[derive(Clone, Copy, Debug)]
struct Order {
    customer: u8,
    name: u8,
    price: u8,
    is_deleted: bool,
}

#[derive(Clone, Debug)]
enum Step {
    /// It is late or a correction if its day says so.
    Deliver {
        day: usize,
        orders: Vec<(u8, Order)>,
    },
    UndoLast,
}

fn model(is_stream: bool) -> String {
    let delivery = if is_stream {
        "cdc, operation: { column: op, delete: D, of: order }, order_by: n"
    } else {
        "snapshot"
    };
    let columns = "c: text, name: { personal: customer }, price: integer";

    format!(
        "sources:
  s: {{ delivery: {delivery}, columns: {{ o: text, {columns}, op: text, n: integer, label: {{ concat: [name, o] }} }} }}
  all: {{ delivery: snapshot, columns: {{ o: text, {columns}, born: {{ personal: customer }} }} }}{TABLES}"
    )
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let order = (0..3u8, 0..3u8, 1..3u8, prop::bool::weighted(0.2)).prop_map(
        |(customer, name, price, is_deleted)| Order {
            customer,
            name,
            price,
            is_deleted,
        },
    );
    let deliver =
        (0..DAYS, btree_map(0..4u8, order, 1..5)).prop_map(|(day, orders)| Step::Deliver {
            day,
            orders: Vec::from_iter(orders),
        });

    vec(prop_oneof![6 => deliver, 1 => Just(Step::UndoLast)], 4..8)
}

/// With `sends_null`, customer 0 has no personal values.
fn apply(trial: &Trial, step: &Step, number: usize, sends_null: bool) {
    let Step::Deliver { day, orders } = step else {
        let last = "select max(load_id) from loads l where action = 'load' and not exists (select from loads u where u.undoes = l.load_id)";
        if let Ok(load) = trial.rows(last)[0].parse() {
            trial.vault.undo(load).unwrap();
        }
        return;
    };

    let mut rows = Vec::new();
    let mut of_all = Vec::new();
    for (
        o,
        Order {
            customer,
            name,
            price,
            is_deleted,
        },
    ) in orders
    {
        let personal = |value: String| {
            if sends_null && *customer == 0 {
                String::new()
            } else {
                value
            }
        };
        let name = personal(format!("Secret{customer}x{name}"));
        let born = personal(format!("Secret{customer}born"));
        let op = if *is_deleted { "D" } else { "U" };

        // The step's number makes each batch differ from the one that it corrects.
        rows.push(format!(
            "O{o},C{customer},{name},{price},{op},{}",
            day * 100 + number
        ));
        of_all.push(format!("O{o},C{customer},{name},{price},{born}"));
    }
    of_all.push(format!("O9,C9,,{number},"));

    let other_ldts = format!("2024-01-0{}T06:00", day + 1).parse().unwrap();
    for (source, batch, ldts) in [
        ("s", batch(HEADER, &rows), ldts(*day)),
        ("all", batch("o,c,name,price,born", &of_all), other_ldts),
    ] {
        let standing = format!(
            "select 1 from loads l where action = 'load' and ldts = '{ldts}' and not exists (select from loads u where u.undoes = l.load_id)"
        );
        let batch = batch
            .ldts(ldts)
            .late(true)
            .allow_stale(true)
            .replace(!trial.rows(&standing).is_empty());

        trial.vault.load(source, &batch).unwrap();
    }
}

/// Each counter link's sums by customer, at every instant and as known at each of these entries.
fn sums(trial: &Trial, entries: &[String]) -> Vec<Rows> {
    let mut all = Vec::new();

    for (link, entry) in ["sale", "bulk"]
        .into_iter()
        .flat_map(|link| entries.iter().map(move |entry| (link, entry)))
    {
        for day in 1..=DAYS {
            let question = Balance::of(link)
                .sum("price")
                .by("c")
                .as_of(Some(ldts(day)))
                .known_at(Some(entry.parse().unwrap()));
            let mut rows = Rows::default();

            // An instant before the first load has no balance, before or after.
            let _ = trial.vault.balance(&question, &mut rows);
            all.push(rows);
        }
    }

    all
}

/// Those in the model's tables and in their old rows.
fn hashes(trial: &Trial) -> BTreeSet<String> {
    let text = trial.dump() + &trial.rows("select r::text from restated_rows r").concat();
    let words = text.split(|letter: char| !letter.is_ascii_hexdigit());

    words
        .filter(|word| word.len() == 64)
        .map(String::from)
        .collect()
}

#[test]
fn erasing_gives_the_vault_of_sources_that_always_sent_null() {
    let world = World::new("");

    check(
        6,
        (any::<bool>(), steps(), 0..3usize),
        |(is_stream, steps, options)| {
            let trial = Trial::new(&world, &model(is_stream), all_options()[options].clone());
            let oracle = Trial::new(&world, &model(is_stream), Options::default());
            let seen = Order {
                customer: 0,
                name: 0,
                price: 1,
                is_deleted: false,
            };
            let first = Step::Deliver {
                day: 1,
                orders: vec![(0, seen)],
            };
            let (last, earlier) = steps.split_last().unwrap();

            for (number, step) in [&first].into_iter().chain(earlier).enumerate() {
                apply(&trial, step, number, false);
                apply(&oracle, step, number, true);
            }
            let entries = trial.rows("select load_id from loads where load_id % 3 = 0 or load_id = (select max(load_id) from loads)");
            let sums_before = sums(&trial, &entries);
            let plain_hashes = &hashes(&trial) - &hashes(&oracle);

            trial
                .vault
                .erase(&Erasure::of("customer", "a request").key(["C0"]))
                .unwrap();

            assert_same(&trial.history(), &oracle.history());
            assert_eq!(sums(&trial, &entries), sums_before);
            assert!(!plain_hashes.is_empty());
            assert_eq!(&plain_hashes & &hashes(&trial), BTreeSet::new());

            apply(&trial, last, 99, false);
            apply(&oracle, last, 99, true);

            assert_same(&trial.history(), &oracle.history());
            assert!(!everything(&world.session, &trial.schema).contains("Secret0"));
            trial.vault.verify().unwrap();
        },
    );
}
