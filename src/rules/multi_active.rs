//! In a multi-active satellite a version is a set of rows, such as a customer's phone numbers.
//! If one member changes, the whole set is written again.

use super::change::{Contradiction, Decision};
use super::rows::{Operation, StagedRow};
use crate::hash::{Hashdiff, Hasher};

/// The hashdiff of a version's set, and its members. Order and exact repeats do not count.
pub fn members<'a>(version: &[StagedRow<'a>]) -> (Hashdiff, Vec<StagedRow<'a>>) {
    let mut members = version.to_vec();

    members.retain(|row| row.operation == Operation::Upsert);
    members.sort_by_key(|row| row.digest);
    members.dedup_by_key(|row| row.digest);

    (Hasher::set(members.iter().map(|row| row.digest)), members)
}

/// The rows that form a set under `set: batch`: those after the key's last deletion, or else that
/// deletion. `staged` is sorted by `order_by`.
pub fn set_of_batch<'s, 'a>(staged: &'s [StagedRow<'a>]) -> &'s [StagedRow<'a>] {
    let Some(deletion) = staged
        .iter()
        .rfind(|row| row.operation == Operation::Delete)
    else {
        return staged;
    };

    let later = &staged[staged.partition_point(|row| row.order <= deletion.order)..];
    if !later.is_empty() {
        return later;
    }

    // Rows beside the deletion stay with it, to be found contradicting it.
    &staged[staged.partition_point(|row| row.order < deletion.order)..]
}

/// Whether one of the key's rows is not loaded.
pub fn is_incomplete(staged: &[StagedRow]) -> bool {
    staged.iter().any(|row| row.operation == Operation::Keep)
}

/// Makes bad rows of all others of a set that lacks a row, since loading them would look as if the set
/// had lost a member. A deletion is a bad row too, since the missing row may come after it.
pub fn reject_incomplete<'a>(staged: &[StagedRow<'a>], decision: &mut Decision<'a>) {
    let missing = staged.iter().find(|row| row.operation == Operation::Keep);

    for row in staged {
        if row.operation != Operation::Keep {
            decision.conflict(row, missing, Contradiction::IncompleteSet);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::vault::{MemoryVault, UNREADABLE};

    const PHONES: &str = "
        sources: { s: { delivery: delta, on_bad_row: quarantine, columns: { k: text, phone: text } } }
        hubs: { k: { key: k } }
        satellites: { a: { of: k, from: s, kind: multi_active, columns: [phone] } }";

    #[test]
    fn the_same_set_in_another_order_is_no_change() {
        let mut vault = MemoryVault::new(PHONES);

        vault.load(1, &["A,1", "A,2"]).unwrap();
        vault.load(2, &["A,2", "A,1", "A,2"]).unwrap();

        assert_eq!(vault.history("sat_a"), ["1 A,1", "1 A,2"]);
    }

    #[test]
    fn a_set_with_a_quarantined_member_stays_as_it_was() {
        let mut vault = MemoryVault::new(PHONES);

        vault.load(1, &["A,1", "A,2"]).unwrap();
        vault.load(2, &["A,1", &format!("A,{UNREADABLE}")]).unwrap();

        assert_eq!(vault.history("sat_a"), ["1 A,1", "1 A,2"]);
    }
}
