//! What is known of a batch as a whole once its rows have been read.

use std::collections::{BTreeMap, HashMap};

use crate::delta::coverage::{self, ScopeId, ScopeIndex};
use crate::delta::shrink::STRAYS;
use crate::hash::Hasher;
use crate::model::Source;
use crate::stage::Faults;
use crate::value::{Row, Type};

/// With more scopes than this, reading the whole table is no slower than asking for each.
const LISTED_SCOPES: usize = 100_000;

#[derive(Default)]
pub struct Intake {
    pub rows: u64,
    /// Rows from before the window.
    pub skipped: u64,
    pub quarantined: u64,
    /// For each file, the sum of its rows' hashes, so that their order does not count.
    pub content_by_file: BTreeMap<usize, u128>,
    /// The least values in a rolling window, sorted.
    pub earliest: Vec<String>,
    pub scopes: Scopes,
    pub faults: Faults,
}

#[derive(Default)]
pub struct Scopes {
    /// Each with its number of rows. Sorted and each once, when the intake is complete.
    counted: Vec<(ScopeId, u64)>,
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
        rows: u64,
    ) {
        let id = scope_id(source, hasher, values.clone());
        if let Some((last, count)) = self.counted.last_mut()
            && *last == id
        {
            *count += rows;
            return;
        }

        if self.values.len() <= LISTED_SCOPES {
            self.values.entry(id).or_insert_with(|| values.collect());
        }
        if self.counted.len() == self.counted.capacity() {
            self.settle();
            self.counted.reserve(self.counted.len().max(1024));
        }
        self.counted.push((id, rows));
    }

    pub fn settle(&mut self) {
        self.counted.sort_unstable();
        self.counted.dedup_by(|(id, rows), (kept_id, kept_rows)| {
            if id == kept_id {
                *kept_rows += *rows;
            }
            id == kept_id
        });
    }

    pub fn ids(&self) -> impl Iterator<Item = ScopeId> {
        self.counted.iter().map(|(id, _)| *id)
    }

    pub fn find(&self, id: ScopeId) -> Option<ScopeIndex> {
        let index = self.counted.binary_search_by_key(&id, |(id, _)| *id).ok()?;
        Some(ScopeIndex(index as u32))
    }

    pub fn rows(&self, scope: ScopeIndex) -> u64 {
        self.counted[scope.0 as usize].1
    }

    /// For a message: `the scope store="a"`.
    pub fn describe(&self, source: &Source, scope: ScopeIndex) -> String {
        let Some(values) = self.values.get(&self.counted[scope.0 as usize].0) else { return "one scope".into() };

        let named = source.scope.iter().zip(values.iter()).map(|(&column, value)| {
            format!("{}={}", source.columns[column].name, value.map_or("NULL".into(), crate::error::quoted))
        });
        format!("the scope {}", crate::error::list(named))
    }

    /// The values of the scope's `n`th column, unless they are too many.
    pub fn listed(&self, n: usize) -> Option<Vec<Option<&str>>> {
        let mut values: Vec<_> = self.values.values().map(|values| values.get(n)).collect();
        values.sort_unstable();
        values.dedup();
        (self.counted.len() <= LISTED_SCOPES).then_some(values)
    }
}

impl Intake {
    #[inline]
    pub fn add_content(&mut self, file: usize, hash: u128) {
        let sum = self.content_by_file.entry(file).or_default();
        *sum = sum.wrapping_add(hash);
    }

    pub fn content(&self) -> u128 {
        self.content_by_file.values().fold(0, |sum, file| sum.wrapping_add(*file))
    }

    /// How many of the batch's rows in its rolling window are not later than this value, if they are few.
    pub fn rows_before(&self, ty: Type, value: &str) -> Option<u8> {
        if self.earliest.get(STRAYS - 1).is_some_and(|last| coverage::compare(ty, last, value).is_le()) {
            return None;
        }

        Some(self.earliest.partition_point(|own| coverage::compare(ty, own, value).is_le()) as u8)
    }

    pub fn see_in_window(&mut self, ty: Type, value: &str) {
        if let Some(rows_before) = self.rows_before(ty, value) {
            self.earliest.insert(rows_before.into(), value.into());
            self.earliest.truncate(STRAYS);
        }
    }

    pub fn merge(&mut self, source: &Source, other: Intake) {
        self.rows += other.rows;
        self.skipped += other.skipped;
        self.quarantined += other.quarantined;

        for (file, content) in other.content_by_file {
            self.add_content(file, content);
        }
        if let Some(window) = source.window {
            for value in &other.earliest {
                self.see_in_window(source.columns[window.column].ty, value);
            }
        }

        self.scopes.counted.extend(other.scopes.counted);
        self.scopes.values.extend(other.scopes.values);
        self.faults.merge(other.faults);
    }
}
