//! What is known of a batch as a whole, once its lines have been read.

use std::collections::BTreeMap;

use super::unchanged_lines::UnchangedLines;
use crate::index::FileIndex;
use crate::model::Source;
use crate::rules::checks::Totals;
use crate::rules::scopes::Scopes;
use crate::rules::shrink::EarliestValues;
use crate::rules::stream_traits::OrderLengths;

#[derive(Default)]
pub struct BatchStatistics {
    pub rows: u64,
    pub rows_before_window: u64,
    pub rows_quarantined: u64,
    /// For each file, the sum of its rows' fingerprints, so that their order does not count.
    pub content_by_file: BTreeMap<FileIndex, u128>,
    pub unchanged: UnchangedLines,
    pub scopes: Scopes,
    pub earliest: EarliestValues,
    pub order_lengths: OrderLengths,
    pub totals: Totals,
}

impl BatchStatistics {
    #[inline]
    pub fn add_content(&mut self, file: FileIndex, fingerprint: u128) {
        let sum = self.content_by_file.entry(file).or_default();
        *sum = sum.wrapping_add(fingerprint);
    }

    /// The sum over all files.
    pub fn content(&self) -> u128 {
        let sums = self.content_by_file.values();

        sums.fold(0, |total, &sum| total.wrapping_add(sum))
    }

    /// Adds what another thread has seen.
    pub fn merge(&mut self, source: &Source, other: BatchStatistics) {
        self.rows += other.rows;
        self.rows_before_window += other.rows_before_window;
        self.rows_quarantined += other.rows_quarantined;

        for (file, content) in other.content_by_file {
            self.add_content(file, content);
        }

        self.unchanged.merge(other.unchanged);
        self.totals.merge(other.totals);
        self.order_lengths.merge(other.order_lengths);
        self.scopes.merge(other.scopes);
        if let Some(column) = source.window_column() {
            self.earliest
                .merge(source.columns[column].ty, other.earliest);
        }
    }
}
