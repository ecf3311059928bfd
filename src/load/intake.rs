//! What is known of a batch as a whole once its rows have been read.

use std::collections::HashMap;

use crate::delta::coverage::{self, ScopeId};
use crate::hash::Hasher;
use crate::model::Source;
use crate::stage::Faults;
use crate::value::Row;

/// With more scopes than this, reading the whole table is no slower than asking for each.
const LISTED_SCOPES: usize = 100_000;

#[derive(Default)]
pub struct Intake {
    pub rows: u64,
    /// Rows from before the window.
    pub skipped: u64,
    pub quarantined: u64,
    /// The sum of the rows' hashes, so that their order does not count.
    pub content: u128,
    /// The least value of the window's column.
    pub earliest: Option<String>,
    pub scopes: Scopes,
    pub faults: Faults,
}

#[derive(Default)]
pub struct Scopes {
    /// Sorted, once the intake is complete.
    pub ids: Vec<ScopeId>,
    values: HashMap<ScopeId, Row>,
}

pub fn scope_id<'a>(source: &Source, hasher: &mut Hasher, values: impl Iterator<Item = Option<&'a str>>) -> ScopeId {
    hasher
        .fingerprint(&[], values.zip(&source.scope).map(|(value, &column)| (value, source.columns[column].folds)))
        .into()
}

impl Scopes {
    pub fn add<'a>(
        &mut self,
        source: &Source,
        hasher: &mut Hasher,
        values: impl Iterator<Item = Option<&'a str>> + Clone,
    ) {
        let id = scope_id(source, hasher, values.clone());
        if self.ids.last() == Some(&id) || self.values.contains_key(&id) {
            return;
        }
        if self.values.len() <= LISTED_SCOPES {
            self.values.insert(id, values.collect());
        }
        if self.ids.len() == self.ids.capacity() {
            self.settle();
            self.ids.reserve(self.ids.len());
        }
        self.ids.push(id);
    }

    pub fn settle(&mut self) {
        self.ids.sort_unstable();
        self.ids.dedup();
    }

    /// The values of the scope's `n`th column, unless they are too many.
    pub fn listed(&self, n: usize) -> Option<Vec<Option<&str>>> {
        let mut values: Vec<_> = self.values.values().map(|values| values.get(n)).collect();
        values.sort_unstable();
        values.dedup();
        (self.ids.len() <= LISTED_SCOPES).then_some(values)
    }
}

impl Intake {
    pub fn see_in_window(&mut self, source: &Source, value: &str) {
        let is_later = |earliest: &String| {
            source
                .window
                .is_some_and(|window| coverage::compare(source.columns[window.column].ty, value, earliest).is_lt())
        };
        if self.earliest.as_ref().is_none_or(is_later) {
            self.earliest = Some(value.into());
        }
    }

    pub fn merge(&mut self, source: &Source, other: Intake) {
        self.rows += other.rows;
        self.skipped += other.skipped;
        self.quarantined += other.quarantined;
        self.content = self.content.wrapping_add(other.content);
        other.earliest.iter().for_each(|value| self.see_in_window(source, value));
        self.scopes.ids.extend(other.scopes.ids);
        self.scopes.values.extend(other.scopes.values);
        self.faults.merge(other.faults);
    }
}
