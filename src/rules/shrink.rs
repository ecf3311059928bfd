//! The guards against a failed extract, which looks like a mass deletion.
//!
//! One guard compares the numbers of keys, and of rows where a key has several. The other is for rolling windows. Say that the window
//! is 90 days, and the extract was cut to 30. All rows of the 60 days between would be deleted, so
//! the batch is refused. That must hold even if the extract has two old rows, its *strays*: they do
//! not show that it reaches back, if it lacks 400 stored rows that lie between them and its third.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use super::scopes::ScopeIndex;
use super::window;
use crate::value::Type;

/// A table or scope may lose fewer keys than this, whatever share of it they are.
const FEWEST_LOST: u64 = 10;
/// A counter link with fewer rows than this may be replaced by those of another period.
const FEWEST_REPLACED: u64 = 20;
/// The whole, in hundredths of a percent.
const WHOLE: u64 = 10_000;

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
        let is_not_later = |bound: &String| window::compare(ty, bound, value).is_le();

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

/// How much a table or a scope holds. A key has several rows in a counter link or a set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Size {
    pub keys: u64,
    pub rows: u64,
}

impl Size {
    /// The size of one key with so many rows, which is nothing if it has none.
    #[inline]
    pub fn of_key(rows: u64) -> Size {
        Size {
            keys: rows.min(1),
            rows,
        }
    }
}

impl AddAssign for Size {
    #[inline]
    fn add_assign(&mut self, other: Size) {
        self.keys += other.keys;
        self.rows += other.rows;
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct BeforeAndAfter {
    pub before: Size,
    pub after: Size,
}

impl AddAssign for BeforeAndAfter {
    #[inline]
    fn add_assign(&mut self, other: BeforeAndAfter) {
        self.before += other.before;
        self.after += other.after;
    }
}

/// What is live in the part of one table that a snapshot speaks for, before and after it.
#[derive(Debug, Default)]
pub struct LiveRows {
    pub total: BeforeAndAfter,
    /// Some key is live both before and after.
    pub has_kept_key: bool,
    by_scope: BTreeMap<ScopeIndex, BeforeAndAfter>,
    /// The rows that the snapshot lacks, by their `rows_before`.
    lost_at_start: [u64; STRAYS],
}

/// What the guards must know of the snapshot as a whole.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// The source's `max_shrink`.
    pub max_shrink: Option<u64>,
    pub rows_before_window: u64,
    /// Each of several periods is guarded however few rows it has, since one stray row would wipe it.
    pub has_several_periods: bool,
}

/// Why a snapshot looks like a failed extract.
#[derive(Debug, PartialEq, Eq)]
pub enum Shrinkage {
    /// It has lost more than it may, in all or in one scope.
    TooFew {
        scope: Option<ScopeIndex>,
        /// What is counted: `row` or `key`.
        unit: &'static str,
        before: u64,
        after: u64,
    },
    /// But for some strays, it starts later than its window.
    StartsLate { strays: usize, lost: u64 },
}

impl LiveRows {
    /// Adds one key.
    #[inline]
    pub fn add(&mut self, key: BeforeAndAfter, placement: Placement) {
        self.total += key;
        self.has_kept_key |= key.before.keys > 0 && key.after.keys > 0;

        if let Some(scope) = placement.scope {
            *self.by_scope.entry(scope).or_default() += key;
        }
        if key.after.keys == 0
            && let Some(rows_before) = placement.rows_before
        {
            self.lost_at_start[usize::from(rows_before)] += key.before.rows;
        }
    }

    pub fn merge(&mut self, other: LiveRows) {
        self.total += other.total;
        self.has_kept_key |= other.has_kept_key;

        for (scope, sizes) in other.by_scope {
            *self.by_scope.entry(scope).or_default() += sizes;
        }
        for (lost, more) in self.lost_at_start.iter_mut().zip(other.lost_at_start) {
            *lost += more;
        }
    }

    /// Whether a counter link that is not tiny has all of its rows reversed.
    pub fn are_all_replaced(&self) -> bool {
        !self.has_kept_key && self.total.before.rows >= FEWEST_REPLACED
    }

    /// Adds a lower bound of the keys that the shortcut has not compared, to a scope or else to the total. `lines` is the
    /// number of unchanged lines there, of which at most `repeats` share their key with an earlier one.
    pub fn add_unchanged(&mut self, scope: Option<ScopeIndex>, lines: u64, repeats: u64) {
        let sizes = match scope {
            Some(scope) => self.by_scope.entry(scope).or_default(),
            None => &mut self.total,
        };

        // A dirty key has been counted already, and may have unchanged lines too.
        let keys = lines.saturating_sub(repeats + sizes.before.keys);
        let unchanged = Size { keys, rows: keys };
        sizes.before += unchanged;
        sizes.after += unchanged;
    }

    pub fn shrinkage(&self, tolerance: Tolerance) -> Option<Shrinkage> {
        let mut scopes = self.by_scope.iter();
        too_few(tolerance, None, self.total)
            .or_else(|| scopes.find_map(|(&scope, &sizes)| too_few(tolerance, Some(scope), sizes)))
            .or_else(|| self.late_start(tolerance.rows_before_window))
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
    tolerance: Tolerance,
    scope: Option<ScopeIndex>,
    sizes: BeforeAndAfter,
) -> Option<Shrinkage> {
    let counts_any_loss =
        tolerance.max_shrink.is_some() || (tolerance.has_several_periods && scope.is_some());
    let BeforeAndAfter { before, after } = sizes;

    let counts = [
        ("row", before.rows, after.rows),
        ("key", before.keys, after.keys),
    ];
    counts.into_iter().find_map(|(unit, before, after)| {
        let is_guarded = counts_any_loss || before >= after + FEWEST_LOST;
        let are_too_few = is_guarded && has_shrunk(tolerance.max_shrink, after, before);
        are_too_few.then_some(Shrinkage::TooFew {
            scope,
            unit,
            before,
            after,
        })
    })
}

/// Whether more than the share `max_shrink` of the rows is gone, or with no such setting half.
pub fn has_shrunk(max_shrink: Option<u64>, rows: u64, before: u64) -> bool {
    before.saturating_sub(rows) * WHOLE > before * max_shrink.unwrap_or(WHOLE / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lost_after(rows_before: u8, lost: u64, rows_before_window: u64) -> Option<Shrinkage> {
        let mut live = LiveRows::default();
        let placement = Placement {
            scope: None,
            rows_before: Some(rows_before),
        };
        live.add(sizes(1_000, 1_000), Placement::default());
        live.add(sizes(lost, 0), placement);

        live.shrinkage(Tolerance {
            rows_before_window,
            ..Tolerance::default()
        })
    }

    fn sizes(before: u64, after: u64) -> BeforeAndAfter {
        BeforeAndAfter {
            before: Size {
                keys: before,
                rows: before,
            },
            after: Size {
                keys: after,
                rows: after,
            },
        }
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
    fn no_scope_may_lose_over_half_of_its_keys_and_ten() {
        let scope = Some(ScopeIndex(3));
        let shrinkage = |before, after, has_several_periods| {
            let mut live = LiveRows::default();
            live.add(sizes(1_000, 1_000), Placement::default());
            live.add(
                sizes(before, after),
                Placement {
                    scope,
                    rows_before: None,
                },
            );
            live.shrinkage(Tolerance {
                has_several_periods,
                ..Tolerance::default()
            })
        };

        let too_few = Shrinkage::TooFew {
            scope,
            unit: "row",
            before: 19,
            after: 9,
        };
        assert_eq!(shrinkage(19, 9, false), Some(too_few));
        assert_eq!(shrinkage(20, 10, false), None);
        assert_eq!(shrinkage(9, 0, false), None);
        assert!(shrinkage(3, 1, true).is_some());
    }
}
