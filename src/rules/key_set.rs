//! A hub or standard link is a set of keys: each has the row of the earliest batch that
//! names it, whichever batch was loaded first.

use super::change::{Change, Contradiction, Decision};
use super::rows::{StagedRow, StoredRow};
use crate::value::Ldts;

#[inline]
pub fn decide<'a>(
    ldts: Ldts,
    stored: &[StoredRow],
    staged: &[StagedRow<'a>],
    decision: &mut Decision<'a>,
) {
    let Some(first) = staged.first() else {
        return;
    };

    // Another tool's rules can give two business keys one hash. The one that came first keeps it.
    let (owner_digest, owner_row) = match stored.first() {
        Some(stored) => (stored.digest, None),
        None => (first.digest, Some(first)),
    };
    for row in staged {
        if row.digest != owner_digest {
            decision.conflict(row, owner_row, Contradiction::HashCollision);
        }
    }

    match stored.first() {
        None => decision.changes.push(Change::Insert(*first)),
        Some(stored) if stored.ldts > ldts => decision.changes.push(Change::Redate(*first)),
        Some(_) => {}
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use super::*;
    use crate::rules::testing::rows::{TODAY, decided, staged, stored};

    #[test]
    fn a_new_key_is_written_once_from_its_first_row() {
        let rows = [staged(1, 0), staged(2, 0)];

        let decision = decided(|decision| decide(TODAY, &[], &rows, decision));

        assert_matches!(decision.changes[..], [Change::Insert(row)] if row.origin.line() == 1);
    }

    #[test]
    fn a_known_key_changes_nothing() {
        let decision = decided(|decision| decide(TODAY, &[stored(0)], &[staged(1, 0)], decision));

        assert!(decision.changes.is_empty());
        assert!(decision.conflicts.is_empty());
    }

    #[test]
    fn a_key_moves_to_an_earlier_batch() {
        let decision = decided(|decision| decide(Ldts(0), &[stored(0)], &[staged(1, 0)], decision));

        assert_matches!(decision.changes[..], [Change::Redate(_)]);
    }

    #[test]
    fn another_business_key_with_the_same_hash_is_a_bad_row() {
        let rows = [staged(1, 7), staged(2, 8)];

        let decision = decided(|decision| decide(TODAY, &[stored(8)], &rows, decision));

        assert_eq!(decision.conflicts.len(), 1);
        assert_eq!(decision.conflicts[0].row.origin.line(), 1);
    }
}
