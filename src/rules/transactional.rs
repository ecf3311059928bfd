//! A transactional link is written once: the same row again is skipped, and nothing else may take
//! its key.

use super::change::{Change, Contradiction, Decision};
use super::rows::{Operation, StagedRow, StoredRow};

#[inline]
pub fn decide<'a>(stored: &[StoredRow], staged: &[StagedRow<'a>], decision: &mut Decision<'a>) {
    let is_covered = stored.iter().any(|row| row.covered.is_some());
    decision.covered_rows = u64::from(is_covered);

    // A row that is not loaded only shows that its key is still there.
    let mut loaded = staged.iter().filter(|row| row.operation != Operation::Keep);
    let Some(first) = loaded.next() else {
        return;
    };

    if let Some(second) = loaded.clone().next() {
        decision.conflict(first, Some(second), Contradiction::Repeated);
        for row in loaded {
            decision.conflict(row, Some(first), Contradiction::Repeated);
        }
        return;
    }

    match stored.first() {
        None => decision.changes.push(Change::Insert(*first)),
        Some(stored) if stored.digest == first.digest => {}
        Some(_) => decision.conflict(first, None, Contradiction::OtherPayload),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::rows::{decided, staged, stored};

    fn contradictions(stored: &[StoredRow], rows: &[StagedRow]) -> Vec<Contradiction> {
        let decision = decided(|decision| decide(stored, rows, decision));
        assert!(decision.changes.is_empty());

        let conflicts = decision.conflicts.iter();
        conflicts.map(|conflict| conflict.contradiction).collect()
    }

    #[test]
    fn the_same_transaction_again_is_skipped() {
        assert_eq!(contradictions(&[stored(7)], &[staged(1, 7)]), []);
    }

    #[test]
    fn a_transaction_cannot_change() {
        assert_eq!(
            contradictions(&[stored(7)], &[staged(1, 8)]),
            [Contradiction::OtherPayload]
        );
    }

    #[test]
    fn both_rows_of_a_repeated_transaction_are_bad() {
        assert_eq!(
            contradictions(&[], &[staged(1, 7), staged(2, 7)]),
            [Contradiction::Repeated; 2]
        );
    }
}
