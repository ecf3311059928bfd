//! A table that is delivered as changes ends as its snapshot does, however the events come.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use rawvault::Batch;

use super::trial::{Trial, all_options, assert_same, batch, check, ldts, sorted};
use crate::support::World;

const MODEL: &str = "
sources:
  s:
    delivery: cdc
    operation: { column: op, delete: D, truncate: T, of: order }
    order_by: at
    unchanged: '?'
    columns: { op: text, at: integer, o: text, c: text, amount: integer }
hubs: { order: { key: o }, customer: { key: c } }
links:
  placed: { hubs: [order, customer] }
  sale: { kind: counter, from: s, hubs: [order, customer], columns: [amount] }
satellites:
  order: { of: order, from: s, columns: [amount], end_date: true }
  placed: { of: placed, from: s, columns: [amount] }
  partner: { of: placed, from: s, driving_key: order }
references: { code: { key: o, from: s, columns: [c, amount] } }
";

const HEADER: &str = "op,at,o,c,amount";
const ORDERS: u8 = 5;

/// For each order, its customer and amount.
type Table = BTreeMap<u8, (u8, u8)>;

#[derive(Clone, Debug)]
enum Statement {
    Write { order: u8, customer: u8, amount: u8 },
    Delete(u8),
    ChangeKey { from: u8, to: u8 },
    Truncate,
}

fn statements() -> impl Strategy<Value = Vec<Statement>> {
    let write =
        (0..ORDERS, 0..3u8, 0..3u8).prop_map(|(order, customer, amount)| Statement::Write {
            order,
            customer,
            amount,
        });
    let statement = prop_oneof![
        14 => write,
        3 => (0..ORDERS).prop_map(Statement::Delete),
        3 => (0..ORDERS, 0..ORDERS).prop_map(|(from, to)| Statement::ChangeKey { from, to }),
        1 => Just(Statement::Truncate),
    ];

    vec(statement, 8..30)
}

/// Returns the table after the statements, and its log. With `is_sparse`, an update leaves out the
/// values that it does not change.
fn execute(statements: &[Statement], is_sparse: bool) -> (Table, Vec<String>) {
    let mut table = Table::new();
    let mut log = Vec::new();

    for (at, statement) in statements.iter().enumerate() {
        match *statement {
            Statement::Write {
                order,
                customer,
                amount,
            } => {
                let before = table
                    .insert(order, (customer, amount))
                    .filter(|_| is_sparse);
                let cell = |new: u8, old: Option<u8>| {
                    if old == Some(new) {
                        "?".into()
                    } else {
                        new.to_string()
                    }
                };

                let customer = cell(customer, before.map(|(customer, _)| customer));
                let amount = cell(amount, before.map(|(_, amount)| amount));
                log.push(format!("U,{at},{order},{customer},{amount}"));
            }
            Statement::Delete(order) => {
                table.remove(&order);
                log.push(format!("D,{at},{order},,"));
            }
            Statement::ChangeKey { from, to } => {
                if !table.contains_key(&to)
                    && let Some((customer, amount)) = table.remove(&from)
                {
                    table.insert(to, (customer, amount));
                    log.push(format!("D,{at},{from},,"));
                    log.push(format!("I,{at},{to},{customer},{amount}"));
                }
            }
            Statement::Truncate => {
                table.clear();
                log.push(format!("T,{at},,,"));
            }
        }
    }

    (table, log)
}

fn events(rows: &[String], day: usize) -> Batch {
    batch(HEADER, rows).ldts(ldts(day)).allow_stale(true)
}

#[track_caller]
fn assert_holds(trial: &Trial, table: &Table) {
    let rows = sorted(
        table
            .iter()
            .map(|(order, (customer, amount))| format!("{order},{customer},{amount}")),
    );

    for query in [
        "select o, c, amount from sat_placed_current",
        "select o, c, amount from sat_order_current full join sat_partner_current using (o)",
        "select o, c, amount from ref_code_current",
        "select o, c, amount from link_sale_current, generate_series(1, counter)",
    ] {
        assert_eq!(trial.rows(query), rows, "{query}");
    }

    let exported = trial.vault.export("s", None).unwrap();
    let exported = exported
        .rows
        .iter()
        .map(|row| Vec::from_iter(row.iter().flatten().cloned()).join(","));
    assert_eq!(sorted(exported), rows);
    trial.vault.verify().unwrap();
}

#[test]
fn shuffled_repeated_and_rebatched_events_give_the_snapshot() {
    let world = World::new("");
    let generator = (
        statements(),
        vec(any::<Index>(), 0..12),
        vec(any::<u16>(), 72),
        2..12usize,
        0..3usize,
    );

    check(
        30,
        generator,
        |(statements, repeats, ranks, size, options)| {
            let (table, mut log) = execute(&statements, false);
            let repeated: Vec<String> = repeats.iter().map(|pick| pick.get(&log).clone()).collect();
            log.extend(repeated);

            let mut ranked: Vec<(u16, String)> = ranks.into_iter().zip(log).collect();
            ranked.sort();
            let log: Vec<String> = ranked.into_iter().map(|(_, event)| event).collect();

            let trial = Trial::new(&world, MODEL, all_options()[options].clone());
            for (day, rows) in log.chunks(size).enumerate() {
                trial.vault.load("s", &events(rows, day)).unwrap();
            }

            assert_holds(&trial, &table);
        },
    );
}

#[test]
fn updates_that_leave_values_out_give_the_snapshot() {
    let world = World::new("");

    check(
        12,
        (statements(), 1..8usize, 0..3usize),
        |(statements, size, options)| {
            let (table, log) = execute(&statements, true);

            // Each batch starts with the end of the one before, as after a connector's restart.
            let trial = Trial::new(&world, MODEL, all_options()[options].clone());
            for (day, start) in (0..log.len()).step_by(size).enumerate() {
                let rows = &log[start.saturating_sub(2)..log.len().min(start + size)];
                trial.vault.load("s", &events(rows, day)).unwrap();
            }

            assert_holds(&trial, &table);
        },
    );
}

#[test]
fn late_and_undone_batches_give_the_history_of_the_standing_ones_in_order() {
    let world = World::new("");
    let arrivals = Just(Vec::from_iter(0..5usize)).prop_shuffle();
    let generator = (
        statements(),
        vec(0..5usize, 60),
        arrivals,
        0..5usize,
        0..3usize,
    );

    check(
        14,
        generator,
        |(statements, days, arrivals, undone, options)| {
            let (_, log) = execute(&statements, false);
            let batch_of = |day: usize| {
                let rows = log
                    .iter()
                    .zip(&days)
                    .filter(|&(_, &event_day)| event_day == day);
                events(&Vec::from_iter(rows.map(|(event, _)| event.clone())), day)
            };

            let restated = Trial::new(&world, MODEL, all_options()[options].clone());
            let mut load_ids = BTreeMap::new();
            for &day in &arrivals {
                let loaded = restated.vault.load("s", &batch_of(day).late(true)).unwrap();
                load_ids.insert(day, loaded[0].load_id);
            }
            restated.vault.undo(load_ids[&undone]).unwrap();
            restated.vault.verify().unwrap();

            let in_order = Trial::new(&world, MODEL, Default::default());
            for day in (0..arrivals.len()).filter(|&day| day != undone) {
                in_order.vault.load("s", &batch_of(day)).unwrap();
            }

            let positions = "select hk, table_name, ldts, position from positions";
            assert_same(&restated.history(), &in_order.history());
            assert_eq!(restated.rows(positions), in_order.rows(positions));
        },
    );
}
