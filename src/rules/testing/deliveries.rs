//! Random sources, and random batches of them.

use proptest::prelude::*;

use super::vault::UNREADABLE;
use crate::ledger::Coverage;

/// The values of the window's column are below this.
const WINDOW_VALUES: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Snapshot,
    Delta,
    Cdc,
}

/// How a source delivers.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub delivery: Delivery,
    pub has_scope: bool,
    pub has_window: bool,
    pub has_order: bool,
    pub quarantines: bool,
}

/// A line of the source. Few distinct values make repeats and contradictions common.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SourceRow {
    pub key: u8,
    /// The other hub's key, in a link.
    pub partner: u8,
    /// The scope's column.
    pub store: u8,
    /// The window's column.
    pub week: u8,
    /// `None` cannot be read.
    pub value: Option<u8>,
    pub untracked: u8,
    /// The column of `order_by`. It follows no order, so older versions come after newer ones.
    pub at: u8,
    pub is_deletion: bool,
}

#[derive(Clone, Debug)]
pub struct SourceBatch {
    pub rows: Vec<SourceRow>,
    /// The first week in the window, and the first after it. A rolling window has no end.
    pub window: (u8, Option<u8>),
}

impl Style {
    /// The source `s`, as YAML. Its deletions are those of the element `deleted`.
    pub fn source(self, deleted: &str) -> String {
        let mut settings = match self.delivery {
            Delivery::Snapshot => String::from("delivery: snapshot"),
            Delivery::Delta => String::from("delivery: delta"),
            Delivery::Cdc => {
                format!("delivery: cdc, operation: {{ column: op, delete: D, of: {deleted} }}")
            }
        };

        let options = [
            (self.has_scope, ", scope: store"),
            (self.has_window, ", window: { column: week }"),
            (self.has_order, ", order_by: at"),
            (self.quarantines, ", on_bad_row: quarantine"),
        ];
        for (is_set, setting) in options {
            if is_set {
                settings += setting;
            }
        }

        format!(
            "sources: {{ s: {{ {settings}, columns: {{ k: text, p: text, store: text, \
             week: integer, v: text, u: text, at: integer, op: text }} }} }}"
        )
    }

    pub fn coverage(self, batch: &SourceBatch) -> Coverage {
        if !self.has_window {
            return Coverage::default();
        }

        let (from, to) = batch.window;
        Coverage {
            from: Some(from.to_string()),
            to: to.map(|to| to.to_string()),
            is_rolling: to.is_none(),
            ..Coverage::default()
        }
    }
}

impl SourceRow {
    pub fn line(&self) -> String {
        let SourceRow {
            key,
            partner,
            store,
            week,
            untracked,
            at,
            ..
        } = self;
        let value = self
            .value
            .map_or(UNREADABLE.into(), |value| value.to_string());
        let operation = if self.is_deletion { "D" } else { "U" };

        format!("{key},{partner},{store},{week},{value},{untracked},{at},{operation}")
    }
}

pub fn style() -> impl Strategy<Value = Style> {
    let deliveries = [
        Delivery::Snapshot,
        Delivery::Snapshot,
        Delivery::Delta,
        Delivery::Cdc,
    ];
    let settings = (
        prop::sample::select(deliveries.to_vec()),
        any::<[bool; 3]>(),
        prop::bool::weighted(0.7),
    );

    settings.prop_map(
        |(delivery, [has_scope, has_window, has_order], quarantines)| Style {
            delivery,
            has_scope: has_scope && delivery == Delivery::Snapshot,
            has_window: has_window && delivery == Delivery::Snapshot,
            has_order,
            quarantines,
        },
    )
}

pub fn batches() -> impl Strategy<Value = Vec<SourceBatch>> {
    prop::collection::vec(batch(), 1..8)
}

pub fn batch() -> impl Strategy<Value = SourceBatch> {
    let rows = prop::collection::vec(row(), 0..6);
    let window = (0..2u8, prop::option::of(3..=WINDOW_VALUES));

    (rows, window).prop_map(|(mut rows, window)| {
        // A key moves between scopes and weeks, but within one batch it is in one place.
        for position in 0..rows.len() {
            let first = *rows
                .iter()
                .find(|row| row.key == rows[position].key)
                .unwrap();
            rows[position].store = first.store;
            rows[position].week = first.week;
        }

        SourceBatch { rows, window }
    })
}

fn row() -> impl Strategy<Value = SourceRow> {
    let place = (0..4u8, 0..2u8, 0..2u8, 0..WINDOW_VALUES);
    let values = (
        prop::option::weighted(0.92, 0..2u8),
        0..2u8,
        0..12u8,
        prop::bool::weighted(0.25),
    );

    (place, values).prop_map(
        |((key, partner, store, week), (value, untracked, at, is_deletion))| SourceRow {
            key,
            partner,
            store,
            week,
            value,
            untracked,
            at,
            is_deletion,
        },
    )
}
