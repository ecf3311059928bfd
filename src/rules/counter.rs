//! A counter link counts equal rows.
//!
//! Its hash key covers all of a row's values, so a changed row is one key gone and another come.
//! `counter` is the change in how often that exact row occurs in the source. So the counters up to
//! any instant add up to the snapshot at that instant.

use super::change::{Change, Decision};
use super::rows::{StagedRow, StoredRow};
use crate::value::Ldts;

#[inline]
pub fn decide<'a>(
    ldts: Ldts,
    stored: &[StoredRow],
    staged: &[StagedRow<'a>],
    decision: &mut Decision<'a>,
) {
    // All of a key's records have the same values, so they lie in the same scope and window.
    let covered = stored.first().and_then(|row| row.covered);
    if staged.is_empty() && covered.is_none() {
        // Absence is a deletion only inside the snapshot's scope and window.
        return;
    }

    // A counter link's hash key covers the scope's columns, so each record was fetched once.
    let balance: i64 = stored.iter().map(|row| i64::from(row.counter)).sum();
    decision.covered_rows = balance.max(0) as u64;
    if let Some(placement) = covered {
        decision.placement = placement;
    }

    let counter = (staged.len() as i64 - balance) as i32;
    if counter == 0 {
        return;
    }

    // A key has one record for each load date, and later ones would no longer add up.
    let newest = stored.iter().map(|row| row.ldts).max();
    decision.behind = newest.filter(|&newest| newest >= ldts);

    decision.changes.push(match staged.first() {
        Some(&row) => Change::Counter {
            row,
            counter,
            is_new_key: stored.is_empty(),
        },
        None => Change::Reversal {
            key: stored[0].key,
            counter,
        },
    });
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::rules::testing::rows::{TODAY, decided, staged, stored};

    fn record(counter: i32) -> StoredRow<'static> {
        StoredRow {
            counter,
            ..stored(0)
        }
    }

    #[test]
    fn a_row_that_is_gone_is_countered_by_its_whole_balance() {
        let records = [record(3), record(-1)];

        let decision = decided(|decision| decide(TODAY, &records, &[], decision));

        assert_matches!(decision.changes[..], [Change::Reversal { counter: -2, .. }]);
    }

    #[test]
    fn a_row_that_occurs_more_often_gets_the_difference() {
        let rows = [staged(1, 0), staged(2, 0), staged(3, 0)];

        let decision = decided(|decision| decide(TODAY, &[record(1)], &rows, decision));

        assert_matches!(decision.changes[..], [Change::Counter { counter: 2, .. }]);
    }

    #[test]
    fn a_row_outside_the_snapshots_scope_stays() {
        let outside = StoredRow {
            covered: None,
            ..record(1)
        };

        let decision = decided(|decision| decide(TODAY, &[outside], &[], decision));

        assert!(decision.changes.is_empty());
    }
}
