//! The section on the rows that each load added and countered.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::answer::printable;
use crate::error::Result;
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::Model;
use crate::store::Txn;
use crate::store::answers::checks;

const LOADS_SHOWN: usize = 60;

const CHART_WIDTH: f64 = 360.0;
/// So that a single row can still be seen.
const SHORTEST_BAR: f64 = 2.0;

pub struct LoadChart<'a> {
    /// The newest comes first.
    pub loads: Vec<LoadLine<'a>>,
}

pub struct LoadLine<'a> {
    pub entry: &'a Entry,
    pub source: Cow<'a, str>,
    pub added: Bar,
    /// Counter records and deletion rows.
    pub countered: Bar,
}

pub struct Bar {
    pub rows: u64,
    pub width: f64,
}

impl<'a> LoadChart<'a> {
    pub fn read(txn: &Txn, model: &Model, ledger: &'a Ledger) -> Result<Self> {
        let removals = removals_by_load(txn, model)?;
        let countered = |load: &Entry| removals.get(&load.load_id).map_or(0, |&rows| rows);
        let added = |load: &Entry| rows_written(ledger, load).saturating_sub(countered(load));

        let shown = || ledger.standing().rev().take(LOADS_SHOWN);
        let totals = shown().map(|load| added(load) + countered(load));
        let most_rows = totals.fold(1, u64::max);

        let loads = shown().map(|load| LoadLine {
            entry: load,
            source: printable(&load.source),
            added: Bar::new(added(load), most_rows),
            countered: Bar::new(countered(load), most_rows),
        });
        Ok(LoadChart {
            loads: loads.collect(),
        })
    }

    pub fn width(&self) -> f64 {
        CHART_WIDTH
    }
}

impl Bar {
    fn new(rows: u64, most_rows: u64) -> Bar {
        if rows == 0 {
            return Bar { rows, width: 0.0 };
        }

        // Either of a load's two bars may be drawn longer than it is.
        let room = CHART_WIDTH - 2.0 * SHORTEST_BAR;
        let exact_width = rows as f64 / most_rows as f64 * room;

        Bar {
            rows,
            width: exact_width.max(SHORTEST_BAR).round(),
        }
    }
}

fn removals_by_load(txn: &Txn, model: &Model) -> Result<BTreeMap<LoadId, u64>> {
    let mut removals = BTreeMap::new();

    for element in &model.elements {
        if !element.traits().notices_absence {
            continue;
        }
        for found in checks::removals(txn, element)? {
            *removals.entry(found.load_id).or_default() += found.rows;
        }
    }

    Ok(removals)
}

/// The load's rows in hubs, links and satellites, with those that a backfill has added.
fn rows_written(ledger: &Ledger, load: &Entry) -> u64 {
    let Some(tables) = ledger.expected.get(&load.load_id) else {
        return 0;
    };

    tables.values().map(|tally| tally.rows).sum::<i64>() as u64
}
