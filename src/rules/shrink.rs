//! The guards against a failed extract, which looks like a mass deletion.
//!
//! One guard compares the numbers of rows. The other is for rolling windows. Say that the window
//! is 90 days, and the extract was cut to 30. All rows of the 60 days between would be deleted, so
//! the batch is refused. That must hold even if the extract has two old rows, its *strays*: they do
//! not show that it reaches back, if it lacks 400 stored rows that lie between them and its third.

use std::collections::BTreeMap;

use super::scopes::ScopeIndex;
use super::window;
use crate::value::Type;

/// Tables and scopes with fewer live rows than this may shrink as they like.
const SMALLEST_GUARDED: u64 = 20;

/// So many of a batch's earliest rows in its window may be strays, and not where the extract starts.
const STRAYS: usize = 10;

/// Rows inside the window are strays if this many are lost for each of them.
const LOST_FOR_A_STRAY: u64 = 5;

/// Where a stored row lies in what a snapshot speaks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Placement {
    pub scope: Option<ScopeIndex>,
    /// How many of the batch's rows in a rolling window are not later, if fewer than [`STRAYS`].
    pub rows_before: Option<u8>,
}

impl Placement {
    /// Of every row, in a snapshot that has no scope and no window.
    pub const IN_FULL_SNAPSHOT: Placement = Placement {
        scope: None,
        rows_before: None,
    };
}

/// The least values that a batch has in its rolling window, sorted. They show where the extract
/// really starts.
#[derive(Default)]
pub struct EarliestValues(Vec<String>);

impl EarliestValues {
    #[inline]
    pub fn add(&mut self, ty: Type, value: &str) {
        if let Some(rows_before) = self.rows_up_to(ty, value) {
            self.0.insert(rows_before.into(), value.into());
            self.0.truncate(STRAYS);
        }
    }

    pub fn merge(&mut self, ty: Type, other: EarliestValues) {
        for value in &other.0 {
            self.add(ty, value);
        }
    }

    /// How many of the batch's rows are not later than this value, if fewer than [`STRAYS`].
    #[inline]
    pub fn rows_up_to(&self, ty: Type, value: &str) -> Option<u8> {
        let is_not_later = |own: &String| window::compare(ty, own, value).is_le();

        if self.0.get(STRAYS - 1).is_some_and(is_not_later) {
            return None;
        }
        Some(self.0.partition_point(is_not_later) as u8)
    }

    /// Where the extract starts, if its first rows are strays.
    pub fn start_after(&self, strays: usize) -> &str {
        self.0
            .get(strays)
            .or(self.0.last())
            .map_or("", String::as_str)
    }
}

/// The rows of one table that were live, and that a snapshot speaks for.
#[derive(Debug, Default)]
pub struct LiveRows {
    total: u64,
    by_scope: BTreeMap<ScopeIndex, u64>,
    /// Those that the snapshot lacks, by their `rows_before`.
    lost_at_start: [u64; STRAYS],
}

/// How many rows a snapshot has.
pub struct SnapshotSize<'a> {
    /// In its window, if it has one.
    pub rows: u64,
    pub rows_before_window: u64,
    /// The source's `max_shrink`.
    pub max_shrink: Option<u64>,
    pub rows_of_scope: &'a dyn Fn(ScopeIndex) -> u64,
}

/// Why a snapshot looks like a failed extract.
#[derive(Debug, PartialEq, Eq)]
pub enum Shrinkage {
    /// It has lost more of the live rows than it may, in all or in one scope.
    TooFew {
        scope: Option<ScopeIndex>,
        rows: u64,
        live: u64,
    },
    /// But for some strays, it starts later than its window.
    StartsLate { strays: usize, lost: u64 },
}

impl LiveRows {
    #[inline]
    pub fn add(&mut self, rows: u64, placement: Placement, is_lost: bool) {
        self.total += rows;

        if let Some(scope) = placement.scope {
            *self.by_scope.entry(scope).or_default() += rows;
        }
        if is_lost && let Some(rows_before) = placement.rows_before {
            self.lost_at_start[usize::from(rows_before)] += rows;
        }
    }

    pub fn merge(&mut self, other: LiveRows) {
        self.total += other.total;

        for (scope, rows) in other.by_scope {
            *self.by_scope.entry(scope).or_default() += rows;
        }
        for (own, other) in self.lost_at_start.iter_mut().zip(other.lost_at_start) {
            *own += other;
        }
    }

    pub fn shrinkage(&self, snapshot: &SnapshotSize) -> Option<Shrinkage> {
        if let Some(too_few) = too_few(snapshot, None, snapshot.rows, self.total) {
            return Some(too_few);
        }

        for (&scope, &live) in &self.by_scope {
            let rows = (snapshot.rows_of_scope)(scope);
            if let Some(too_few) = too_few(snapshot, Some(scope), rows, live) {
                return Some(too_few);
            }
        }

        self.late_start(snapshot.rows_before_window)
    }

    /// Old rows show that an extract reaches far back only if they outweigh the rows that it lacks.
    fn late_start(&self, rows_before_window: u64) -> Option<Shrinkage> {
        let mut lost = 0;

        for (strays, lost_here) in self.lost_at_start.iter().enumerate() {
            lost += lost_here;

            let suspect_from = match strays {
                0 => rows_before_window.max(1),
                _ => LOST_FOR_A_STRAY * (rows_before_window + strays as u64),
            };
            if lost >= suspect_from {
                return Some(Shrinkage::StartsLate { strays, lost });
            }
        }

        None
    }
}

fn too_few(
    snapshot: &SnapshotSize,
    scope: Option<ScopeIndex>,
    rows: u64,
    live: u64,
) -> Option<Shrinkage> {
    let is_guarded = live >= SMALLEST_GUARDED || snapshot.max_shrink.is_some();
    let are_too_few = is_guarded && has_shrunk(snapshot.max_shrink, rows, live);

    are_too_few.then_some(Shrinkage::TooFew { scope, rows, live })
}

/// Whether more than the share `max_shrink` of the rows is gone, or with no such setting half.
pub fn has_shrunk(max_shrink: Option<u64>, rows: u64, before: u64) -> bool {
    /// In hundredths of a percent.
    const WHOLE: u64 = 10_000;

    before.saturating_sub(rows) * WHOLE > before * max_shrink.unwrap_or(WHOLE / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost_after(rows_before: u8, lost: u64, rows_before_window: u64) -> Option<Shrinkage> {
        let mut live = LiveRows::default();
        live.add(
            lost,
            Placement {
                scope: None,
                rows_before: Some(rows_before),
            },
            true,
        );

        live.shrinkage(&SnapshotSize {
            max_shrink: None,
            rows: 1_000,
            rows_before_window,
            rows_of_scope: &|_| 0,
        })
    }

    #[test]
    fn a_stray_row_does_not_show_that_an_extract_reaches_its_window() {
        assert_eq!(
            lost_after(0, 1, 0),
            Some(Shrinkage::StartsLate { strays: 0, lost: 1 })
        );
        assert_eq!(
            lost_after(0, 1, 1),
            Some(Shrinkage::StartsLate { strays: 0, lost: 1 })
        );
        assert_eq!(
            lost_after(1, 5, 0),
            Some(Shrinkage::StartsLate { strays: 1, lost: 5 })
        );
    }

    #[test]
    fn an_extract_that_reaches_its_window_may_lose_its_oldest_rows() {
        assert_eq!(lost_after(0, 3, 50), None);
        assert_eq!(lost_after(1, 2, 0), None);
    }

    #[test]
    fn each_scope_of_twenty_rows_must_keep_half_of_them() {
        let shrinkage = |live_rows, rows| {
            let mut live = LiveRows::default();
            live.add(
                live_rows,
                Placement {
                    scope: Some(ScopeIndex(3)),
                    rows_before: None,
                },
                false,
            );
            live.shrinkage(&SnapshotSize {
                max_shrink: None,
                rows: 1_000,
                rows_before_window: 0,
                rows_of_scope: &|_| rows,
            })
        };

        assert_eq!(
            shrinkage(20, 9),
            Some(Shrinkage::TooFew {
                scope: Some(ScopeIndex(3)),
                rows: 9,
                live: 20
            })
        );
        assert_eq!(shrinkage(20, 10), None);
        assert_eq!(shrinkage(19, 0), None);
    }
}
