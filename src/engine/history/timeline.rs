//! Which batches have a word on one table, and which of its rows they cover.

use std::collections::BTreeMap;
use std::sync::Arc;

use hashbrown::HashMap;

use super::batches::{Batches, TableRules};
use super::request::TableIndex;
use crate::hash::Hasher;
use crate::index::{BatchIndex, FieldIndex};
use crate::model::{Element, Tie};
use crate::rules::coverage::Extent;
use crate::rules::events::Truncation;
use crate::rules::scopes::Scopes;
use crate::rules::shrink::EarliestValues;
use crate::value::Row;

/// So many places in scopes and windows are remembered with the batches that cover them.
const REMEMBERED_PLACES: usize = 1 << 12;

/// What the groups of one table have in common.
pub struct Timeline<'a> {
    pub batches: &'a Batches<'a>,
    pub table: TableIndex,
    pub element: &'a Element,
    scopes: &'a BTreeMap<BatchIndex, Scopes>,
    pub truncations: &'a BTreeMap<BatchIndex, Truncation>,
    /// The batches that feed the table, in ascending order.
    pub feeding: Vec<BatchIndex>,
    /// The feeding batches that may speak for a key which they do not name.
    covering_batches: Vec<BatchIndex>,
    /// The fields that decide whether a batch covers a row.
    coverage_fields: Vec<FieldIndex>,
}

/// Finds the batches that cover a row. It remembers its answers, since many rows share a scope and
/// a date. Each thread has its own.
#[derive(Default)]
pub struct Coverers {
    hasher: Hasher,
    /// The answers, by a fingerprint of a row's coverage fields.
    by_place: HashMap<u128, Arc<[BatchIndex]>>,
}

impl<'a> Timeline<'a> {
    pub fn new(
        batches: &'a Batches<'a>,
        table: TableIndex,
        scopes: &'a BTreeMap<BatchIndex, Scopes>,
        truncations: &'a BTreeMap<BatchIndex, Truncation>,
    ) -> Self {
        let element = batches.request.tables[table].element;
        let mut timeline = Timeline {
            batches,
            table,
            element,
            scopes,
            truncations,
            feeding: Vec::new(),
            covering_batches: Vec::new(),
            coverage_fields: Vec::new(),
        };

        for batch in 0..batches.list.len() {
            let Some(rules) = batches.rules_at(batch).of_table(table) else {
                continue;
            };
            timeline.feeding.push(batch);

            // For a table with another tie, `streams` files the keys that a truncate covers.
            let is_truncated = truncations.contains_key(&batch) && rules.tie == Tie::Shared;
            if rules.coverage_fields.is_some() || (is_truncated && element.traits().notices_absence)
            {
                timeline.covering_batches.push(batch);
            }
            let fields = rules.coverage_fields.iter().flat_map(|fields| fields.all());
            timeline
                .coverage_fields
                .extend(fields.map(|field| field.field));
        }

        timeline.coverage_fields.sort_unstable();
        timeline.coverage_fields.dedup();
        timeline
    }

    pub fn rules(&self, batch: BatchIndex) -> &'a TableRules {
        let rules = self.batches.rules_at(batch).of_table(self.table);
        rules.expect("only a batch that feeds the table has a word on it")
    }

    fn covers(&self, batch: BatchIndex, fields: &Row, hasher: &mut Hasher) -> bool {
        let Some(coverage_fields) = &self.rules(batch).coverage_fields else {
            return true;
        };
        let no_scopes = Scopes::default();
        let extent = Extent {
            source: self.batches.source_at(batch),
            scopes: self.scopes.get(&batch).unwrap_or(&no_scopes),
            window: self.batches.coverage(batch),
            earliest: &EarliestValues::default(),
        };
        coverage_fields.place(fields, extent, hasher).is_some()
    }
}

impl Coverers {
    /// The batches that cover a row with these fields, in ascending order.
    #[inline]
    pub fn of_row(&mut self, timeline: &Timeline, fields: &Row) -> Arc<[BatchIndex]> {
        let coverage_fields = timeline.coverage_fields.iter();
        let place = Row::from_iter(coverage_fields.map(|&field| fields.get(field)));

        if self.by_place.len() >= REMEMBERED_PLACES {
            self.by_place.clear();
        }
        let covering = self.by_place.entry(place.fingerprint()).or_insert_with(|| {
            let batches = timeline.covering_batches.iter().copied();
            batches
                .filter(|&batch| timeline.covers(batch, fields, &mut self.hasher))
                .collect()
        });
        covering.clone()
    }
}
