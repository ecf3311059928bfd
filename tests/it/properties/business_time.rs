//! `_valid_at(day, t)` for all days and instants, against the files that stand.

use std::collections::BTreeMap;

use proptest::collection::{btree_map, vec};
use proptest::option::weighted;
use proptest::prelude::*;

use super::trial::check;
use crate::support::{World, day};

const MODEL: &str = "
sources:
  list:
    DELIVERY
    totals: none
    columns: { op: text, lsn: integer, k: integer, since: date, until: date, price: integer }
hubs: { k: { key: k } }
satellites: { price: { of: k, from: list, columns: [price], valid: { from: since, END: until } } }
";

const LOAD_DAYS: u32 = 5;
const LAST_START: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Delivery {
    Snapshot,
    Delta,
    Events,
}

/// A key with the day on which a period starts.
type Period = (u8, u32);

#[derive(Clone, Copy, Debug)]
struct Terms {
    days: Option<u32>,
    /// In a change stream, 0 is a deletion.
    price: u8,
}

type Periods = BTreeMap<Period, Terms>;

/// The files that stand, by their days.
type Files = BTreeMap<u32, Periods>;

/// A file for a day, or with none an undo of that day's.
fn any_step() -> impl Strategy<Value = (u32, Option<Periods>)> {
    let terms = (
        weighted(0.6, prop_oneof![4 => Just(1), 1 => 2..4u32]),
        0..4u8,
    )
        .prop_map(|(days, price)| Terms { days, price });

    (
        1..=LOAD_DAYS,
        weighted(0.85, btree_map((0..2u8, 1..=LAST_START), terms, 1..5)),
    )
}

fn held(files: &Files, delivery: Delivery, as_of: u32) -> Periods {
    let mut held = Periods::new();

    for (_, file) in files.range(..=as_of) {
        if delivery == Delivery::Snapshot {
            held.clear();
        }
        held.extend(file);
    }
    held.retain(|_, terms| delivery != Delivery::Events || terms.price > 0);
    held
}

/// Each key and price that claims a day.
fn valid_on(held: &Periods, day: u32) -> Vec<(u8, u8)> {
    let covers = |&(&(key, start), terms): &(&Period, &Terms)| match terms.days {
        Some(days) => (start..start + days).contains(&day),
        None => start <= day && (start + 1..=day).all(|later| !held.contains_key(&(key, later))),
    };

    held.iter()
        .filter(covers)
        .map(|(&(key, _), terms)| (key, terms.price))
        .collect()
}

fn has_overlap(files: &Files, delivery: Delivery) -> bool {
    files.keys().any(|&as_of| {
        let held = held(files, delivery, as_of);
        (1..=LAST_START).any(|day| {
            valid_on(&held, day)
                .windows(2)
                .any(|pair| pair[0].0 == pair[1].0)
        })
    })
}

fn text(file: &Periods, load_day: u32, is_inclusive: bool) -> String {
    let mut text = String::from("op,lsn,k,since,until,price");

    for (&(key, start), Terms { days, price }) in file {
        let operation = if *price == 0 { "D" } else { "U" };
        let until = days.map(|days| format!("2023-01-0{}", start + days - u32::from(is_inclusive)));
        text += &format!(
            " / {operation},{load_day},{key},2023-01-0{start},{},{price}",
            until.unwrap_or_default()
        );
    }
    text
}

fn assert_valid_as_in(world: &World, files: &Files, delivery: Delivery) {
    let mut expected = Vec::new();
    for as_of in 1..=LOAD_DAYS {
        let held = held(files, delivery, as_of);

        for day in 0..9 {
            expected.extend(
                valid_on(&held, day)
                    .iter()
                    .map(|(key, price)| format!("{as_of} {day} {key} {price}")),
            );
        }
    }

    let stored = world.q(&format!(
        "select t, d, k, price from generate_series(1, {LOAD_DAYS}) t, generate_series(0, 8) d,
           sat_price_valid_at(date '2022-12-31' + d, timestamptz '2023-12-31Z' + t * interval '24 h') order by 1, 2, 3"
    ));
    assert_eq!(stored, expected.join("; "));
}

fn play(delivery: Delivery, rules: &str) {
    check(
        3,
        (any::<bool>(), vec(any_step(), 12)),
        |(is_inclusive, steps)| {
            let end = if is_inclusive { "through" } else { "to" };
            let world = World::new(&MODEL.replace("DELIVERY", rules).replace("END", end));
            let mut files = Files::new();
            world.run("migrate").ok();

            for (load_day, file) in steps {
                let mut wanted = files.clone();
                let stands = wanted.remove(&load_day).is_some();

                let run = match file {
                    Some(file) => {
                        let flag = if stands { "--replace" } else { "--late" };
                        let lines = text(&file, load_day, is_inclusive);
                        wanted.insert(load_day, file);
                        world.load(
                            &format!("list {flag} --allow-shrink --allow-stale"),
                            load_day,
                            &lines,
                        )
                    }
                    None if stands => {
                        let load = world.q(&format!(
                            "select max(load_id) from loads where action = 'load' and ldts = '{}Z'",
                            day(load_day)
                        ));
                        world.run(&format!("undo {load} --yes"))
                    }
                    None => continue,
                };

                if has_overlap(&wanted, delivery) {
                    run.refused(&["overlaps"]);
                } else {
                    run.ok();
                    files = wanted;
                }
                assert_valid_as_in(&world, &files, delivery);
            }
            world.verify();
        },
    );
}

#[test]
fn under_snapshots() {
    play(Delivery::Snapshot, "delivery: snapshot");
}

#[test]
fn under_deltas() {
    play(Delivery::Delta, "delivery: delta");
}

#[test]
fn under_events() {
    play(
        Delivery::Events,
        "delivery: cdc\n    order_by: lsn\n    operation: { column: op, delete: D, of: k }",
    );
}
