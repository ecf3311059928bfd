//! What a load may leave out, because the snapshot before it had the very same row.
//!
//! A key is *dirty* if a row of it has been added or removed since that snapshot. Any other key
//! has the rows that it had, and so the rules would change nothing for it.

use super::routing::Route;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::ledger::{Entry, JournalRef, Ledger};
use crate::model::{Element, Storage};
use crate::value::Ldts;

/// Which of a snapshot's unchanged rows a table must still see.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnchangedRows {
    /// None. It has their keys already.
    None,
    /// Those of dirty keys, since a rule needs all rows of its key.
    OfDirtyKeys,
    All,
}

/// The first eight bytes of a hash key. The journal keeps them with each row's fingerprint.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyPrefix(pub [u8; 8]);

impl KeyPrefix {
    #[inline]
    pub fn of(key: &HashKey) -> KeyPrefix {
        let (words, _) = key.0.as_chunks();

        KeyPrefix(words[0])
    }

    /// The least and the greatest hash key that start with it.
    pub fn range(self) -> (HashKey, HashKey) {
        let filled_with = |byte| {
            let mut key = HashKey([byte; 32]);
            key.0[..self.0.len()].copy_from_slice(&self.0);
            key
        };

        (filled_with(0), filled_with(u8::MAX))
    }
}

pub fn unchanged_rows(element: &Element) -> UnchangedRows {
    // Another tool's hashes can collide, which shows only if every key is compared.
    if element.hash_keys.is_some() {
        return UnchangedRows::All;
    }

    match element.storage() {
        Storage::Keys => UnchangedRows::None,
        Storage::Counters => UnchangedRows::OfDirtyKeys,
        // A load says how many of its rows the snapshot lacks, however long they have been gone.
        Storage::Transactions => UnchangedRows::All,
        Storage::Versions if element.traits().records_sightings => UnchangedRows::All,
        // The table has no index that would find a driving key's partners by a prefix.
        Storage::Versions if !element.driving_key().is_empty() => UnchangedRows::All,
        Storage::Versions => UnchangedRows::OfDirtyKeys,
    }
}

/// The tables for which the journal keeps a prefix of each row's key, in the order of the prefixes.
pub fn tables_with_prefixes(route: &Route) -> Vec<TargetIndex> {
    let mut targets: Vec<TargetIndex> = route.feeds.iter().map(|feed| feed.target).collect();

    targets.retain(|&target| unchanged_rows(route.targets[target]) == UnchangedRows::OfDirtyKeys);
    targets
}

/// The load whose batch is most like that of this date: the last one up to the date, or else the
/// first after it.
pub fn nearest_batch(ledger: &Ledger, ldts: Ldts) -> Option<(&Entry, &JournalRef)> {
    let earlier = ledger.batches().filter(|(load, _)| load.ldts <= ldts);

    earlier
        .max_by_key(|(load, _)| load.place_in_history())
        .or_else(|| {
            ledger
                .batches()
                .min_by_key(|(load, _)| load.place_in_history())
        })
}

/// Whether the route's tables, as of `ldts`, are as this load has left them. It is the nearest load.
///
/// A load of that very date is about to be replaced. Every key that it has changed is restated
/// anyway, so any other can change only if its rows differ between the two batches.
pub fn has_left_all_tables(ledger: &Ledger, load: &Entry, route: &Route, ldts: Ldts) -> bool {
    let is_between =
        |other: &Entry| other.ldts <= ldts && other.place_in_history() > load.place_in_history();
    let has_fed = |element: &&Element| ledger.has_fed(load.load_id, &element.table);

    load.ldts <= ldts && !ledger.standing().any(is_between) && route.targets.iter().all(has_fed)
}

/// How many rows the shrink guard may find, at most, for a snapshot of this date.
pub fn rows_before(ledger: &Ledger, ldts: Ldts) -> u64 {
    let earlier = ledger.standing().filter(|load| load.ldts < ldts);

    earlier
        .max_by_key(|load| load.place_in_history())
        .map_or(0, |load| load.rows_read)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefixes_range_holds_its_key_and_no_key_of_the_next_prefix() {
        let key = HashKey([7; 32]);
        let mut other = HashKey::UNKNOWN;
        other.0[..8].copy_from_slice(&[7, 7, 7, 7, 7, 7, 7, 8]);

        let (least, greatest) = KeyPrefix::of(&key).range();

        assert!(least <= key && key <= greatest && greatest < other);
    }
}
