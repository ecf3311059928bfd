//! Which bad rows may be set aside, so that the rest of their batch loads.
//!
//! A row that is left out must never look like a deletion. Where its key can be read, it is staged
//! as [`Operation::Keep`](super::Operation::Keep), which protects the stored row. Where that cannot
//! be done, the batch is refused.

use std::fmt;

use crate::model::{Element, Source, Storage};

/// Why a bad row cannot be left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// All of a row's values are its key there, so nothing says which stored row it stands for.
    CounterLink,
    UnreadableKey,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Obstacle::CounterLink => "it feeds a counter link",
            Obstacle::UnreadableKey => "its key cannot be read",
        })
    }
}

impl Obstacle {
    /// The message for a bad row that refuses its batch because of this.
    pub fn explain(self, reason: &str) -> String {
        format!(
            "{reason} (it cannot be quarantined: {self}, so leaving it out could look like a deletion)"
        )
    }
}

/// What speaks against leaving a row out of this element. `has_key` says if its key can be read.
pub fn obstacle(source: &Source, element: &Element, has_key: bool) -> Option<Obstacle> {
    let traits = element.traits();
    if traits.storage == Storage::Counters {
        return Some(Obstacle::CounterLink);
    }

    // Even a delta is complete for a multi-active set.
    let would_look_gone = traits.has_members || (traits.notices_absence && source.is_snapshot());
    (would_look_gone && !has_key).then_some(Obstacle::UnreadableKey)
}

/// Whether a row that is not loaded must still be staged for this element, to keep its key.
pub fn keeps_key_in(element: &Element) -> bool {
    match element.storage() {
        Storage::Versions => element.traits().notices_absence,
        Storage::Transactions => true,
        Storage::Keys | Storage::Counters => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::rules::testing::vault::{MemoryVault, UNREADABLE};

    const SNAPSHOTS: &str = "
        sources: { s: { delivery: snapshot, on_bad_row: quarantine, columns: { k: text, v: text } } }
        hubs: { k: { key: k } }
        satellites: { a: { of: k, from: s, columns: [v] } }";

    #[test]
    fn a_quarantined_row_keeps_its_key_alive() {
        let mut vault = MemoryVault::new(SNAPSHOTS);

        vault.load(1, &["A,1", "B,1"]).unwrap();
        vault.load(2, &[&format!("A,{UNREADABLE}")]).unwrap();

        assert_eq!(vault.history("sat_a"), ["1 A,1", "1 B,1", "2 B,1 deleted"]);
    }

    #[test]
    fn a_snapshots_row_with_an_unreadable_key_refuses_the_batch() {
        let mut vault = MemoryVault::new(SNAPSHOTS);

        assert!(vault.load(1, &["A,1", &format!("{UNREADABLE},1")]).is_err());
    }
}
