//! Whole histories under random batches, against what a user expects.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::deliveries::{Delivery, SourceBatch, SourceRow, Style, batches, style};
use super::oracle::{Event, History, Member, SatelliteOracle, Structure, covers, sort_lines};
use super::vault::{MemoryVault, TableRow};

pub fn config() -> Config {
    Config {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

fn vault(style: Style, tables: &str) -> MemoryVault {
    MemoryVault::new(&format!("{}\n{tables}", style.source("k")))
}

/// Returns whether the batch is accepted.
fn load(vault: &mut MemoryVault, style: Style, day: i64, batch: &SourceBatch) -> bool {
    let lines: Vec<String> = batch.rows.iter().map(SourceRow::line).collect();

    vault
        .load_covering(day, &lines, &style.coverage(batch))
        .is_ok()
}

fn numbers(row: &TableRow) -> Vec<Option<u8>> {
    row.fields.iter().map(|value| value?.parse().ok()).collect()
}

/// A satellite's rows in the oracle's terms.
fn history(rows: &[TableRow], structure: Structure) -> History {
    let mut history = History::new();
    let mut last_version = None;

    for row in rows {
        let mut values = numbers(row).into_iter().map(Option::unwrap);
        let mut next = || values.next().unwrap_or(0);

        let key = next();
        let partner = if structure == Structure::DrivingKey {
            next()
        } else {
            0
        };
        let member = Member {
            store: next(),
            week: next(),
            value: next(),
            untracked: next(),
        };
        let events = history.entry(key).or_default();

        let version = Some((key, partner, row.day, row.seq));
        if version != last_version {
            events.push(Event {
                day: row.day,
                members: BTreeSet::new(),
                partner,
                at: next(),
            });
        }
        if !row.is_deleted {
            events.last_mut().unwrap().members.insert(member);
        }
        last_version = version;
    }

    history
}

fn check_satellite(style: Style, structure: Structure, batches: &[SourceBatch]) {
    let satellite = "from: s, columns: [store, week, v], untracked: [u]";
    let tables = match structure {
        Structure::Satellite => {
            format!("hubs: {{ k: {{ key: k }} }}\nsatellites: {{ a: {{ of: k, {satellite} }} }}")
        }
        Structure::MultiActive => format!(
            "hubs: {{ k: {{ key: k }} }}\n\
             satellites: {{ a: {{ of: k, kind: multi_active, set: version, {satellite} }} }}"
        ),
        Structure::DrivingKey => format!(
            "hubs: {{ k: {{ key: k }}, p: {{ key: p }} }}\nlinks: {{ kp: {{ hubs: [k, p] }} }}\n\
             satellites: {{ a: {{ of: kp, driving_key: k, {satellite} }} }}"
        ),
    };
    let parent = if structure == Structure::DrivingKey {
        "kp"
    } else {
        "k"
    };
    let mut vault = MemoryVault::new(&format!("{}\n{tables}", style.source(parent)));
    let mut oracle = SatelliteOracle {
        style,
        structure,
        history: History::new(),
    };

    for (batch, day) in batches.iter().zip(1..) {
        let is_accepted = load(&mut vault, style, day, batch);

        assert_eq!(is_accepted, oracle.load(day, batch), "day {day}");
        assert_eq!(
            history(vault.rows("sat_a"), structure),
            oracle.history,
            "day {day}"
        );
    }

    check_end_dates(vault.rows("sat_a"), structure);
}

/// Just each key's last version is open.
fn check_end_dates(rows: &[TableRow], structure: Structure) {
    let key_parts = if structure == Structure::DrivingKey {
        2
    } else {
        1
    };
    let key = |row: &TableRow| numbers(row)[..key_parts].to_vec();

    for row in rows {
        let is_later = |other: &TableRow| {
            key(other) == key(row) && (other.day, other.seq) > (row.day, row.seq)
        };

        assert_eq!(row.is_ended, rows.iter().any(is_later), "{row:?}");
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_satellite_has_each_change_of_each_key(style in style(), batches in batches()) {
        check_satellite(style, Structure::Satellite, &batches);
    }

    #[test]
    fn a_multi_active_satellite_has_each_change_of_each_set(style in style(), batches in batches()) {
        // A scope or window would have to be part of the hub's key here.
        let style = Style { has_scope: false, has_window: false, ..style };
        check_satellite(style, Structure::MultiActive, &batches);
    }

    #[test]
    fn a_driving_key_has_one_partner_at_a_time(style in style(), batches in batches()) {
        check_driving_key(style, batches);
    }

    #[test]
    fn a_counter_links_sums_are_the_source_at_every_day(style in style(), batches in batches()) {
        check_counter_link(style, &batches);
    }

    #[test]
    fn a_transactional_link_keeps_each_first_row(style in style(), batches in batches()) {
        check_transactional_link(style, &batches);
    }

    #[test]
    fn a_tracking_satellite_has_each_sighting(style in style(), batches in batches()) {
        check_sightings(style, &batches);
    }
}

fn check_driving_key(mut style: Style, mut batches: Vec<SourceBatch>) {
    // One partner may go at the very moment that another comes. The oracle does not model that.
    style.has_order |= style.delivery == Delivery::Cdc;
    for row in batches.iter_mut().flat_map(|batch| &mut batch.rows) {
        row.at = row.at / 2 * 2 + u8::from(row.is_deletion);
    }

    check_satellite(style, Structure::DrivingKey, &batches);
}

/// The source's table is known from its snapshots: each replaces the part that it covers.
fn check_counter_link(style: Style, batches: &[SourceBatch]) {
    let style = Style {
        delivery: Delivery::Snapshot,
        has_order: false,
        ..style
    };
    let mut vault = vault(
        style,
        "hubs: { k: { key: k } }\n\
         links: { sale: { kind: counter, from: s, hubs: [k], columns: [store, week, v] } }",
    );
    let mut table: Vec<SourceRow> = Vec::new();
    let mut table_by_day = BTreeMap::new();

    for (batch, day) in batches.iter().zip(1..) {
        let lines = sort_lines(style, batch);

        // Not even quarantine lets a bad row pass.
        assert_eq!(load(&mut vault, style, day, batch), lines.bad.is_empty());
        if lines.bad.is_empty() {
            table.retain(|row| !covers(style, batch, row.store, row.week));
            table.extend(lines.loadable);
        }
        table_by_day.insert(day, table.clone());
    }

    let records = vault.rows("link_sale");
    assert!(records.iter().all(|record| record.counter != 0));

    for (day, table) in table_by_day {
        let mut surplus: BTreeMap<Vec<Option<u8>>, i32> = BTreeMap::new();
        for record in records.iter().filter(|record| record.day <= day) {
            *surplus.entry(numbers(record)).or_default() += record.counter;
        }
        for row in table {
            let values = vec![Some(row.key), Some(row.store), Some(row.week), row.value];
            *surplus.entry(values).or_default() -= 1;
        }

        assert!(
            surplus.values().all(|&rows| rows == 0),
            "day {day}: {surplus:?}"
        );
    }
}

fn check_transactional_link(style: Style, batches: &[SourceBatch]) {
    let style = without_cdc(style);
    let mut vault = vault(
        style,
        "hubs: { k: { key: k } }\n\
         links: { sale: { kind: transactional, from: s, hubs: [k], columns: [v] } }",
    );
    let mut first_rows: BTreeMap<u8, (i64, u8)> = BTreeMap::new();

    for (batch, day) in batches.iter().zip(1..) {
        let lines = sort_lines(style, batch);
        let is_good = |row: &&SourceRow| {
            let is_alone = lines
                .loadable
                .iter()
                .filter(|other| other.key == row.key)
                .count()
                == 1;
            is_alone
                && first_rows
                    .get(&row.key)
                    .is_none_or(|&(_, value)| Some(value) == row.value)
        };
        let good: Vec<&SourceRow> = lines.loadable.iter().filter(is_good).collect();

        let is_accepted =
            style.quarantines || (lines.bad.is_empty() && good.len() == lines.loadable.len());
        assert_eq!(load(&mut vault, style, day, batch), is_accepted);
        if is_accepted {
            for row in good {
                first_rows
                    .entry(row.key)
                    .or_insert((day, row.value.unwrap()));
            }
        }
    }

    let line = |(key, (day, value)): (&u8, &(i64, u8))| format!("{day} {key},{value}");
    let expected: BTreeSet<String> = first_rows.iter().map(line).collect();
    assert_eq!(vault.history("link_sale"), Vec::from_iter(expected));
}

/// The hub has each key from the day of its first sighting.
fn check_sightings(style: Style, batches: &[SourceBatch]) {
    let style = without_cdc(style);
    let mut vault = vault(
        style,
        "hubs: { k: { key: k } }\nsatellites: { seen: { of: k, from: s, kind: tracking } }",
    );
    let mut sightings = BTreeSet::new();
    let mut first_days = BTreeMap::new();

    for (batch, day) in batches.iter().zip(1..) {
        let lines = sort_lines(style, batch);

        let is_accepted = style.quarantines || lines.bad.is_empty();
        assert_eq!(load(&mut vault, style, day, batch), is_accepted);
        if is_accepted {
            for row in lines.loadable {
                sightings.insert(format!("{day} {}", row.key));
                first_days.entry(row.key).or_insert(day);
            }
        }
    }

    let hub: BTreeSet<String> = first_days
        .iter()
        .map(|(key, day)| format!("{day} {key}"))
        .collect();
    assert_eq!(vault.history("sat_seen"), Vec::from_iter(sightings));
    assert_eq!(vault.history("hub_k"), Vec::from_iter(hub));
}

/// For a table that takes no deletions.
fn without_cdc(style: Style) -> Style {
    match style.delivery {
        Delivery::Cdc => Style {
            delivery: Delivery::Delta,
            ..style
        },
        Delivery::Snapshot | Delivery::Delta => style,
    }
}
