//! What a load may leave out, because the snapshot before it had the very same row.
//!
//! A key is *dirty* if a row of it has been added or removed since that snapshot. Any other key
//! has the rows that it had, and so the rules would change nothing for it.

use super::coverage::CoverageFields;
use super::routing::Route;
use super::scopes;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::ledger::{Entry, Ledger};
use crate::model::{Element, Source, Storage};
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

/// The earlier load that a snapshot is compared with. The tables still have its keys as it has left them.
pub struct Base<'a> {
    pub load: &'a Entry,
    /// The loads between the base and the snapshot, all of which have scopes.
    pub between: Vec<&'a Entry>,
}

impl<'a> Base<'a> {
    /// Returns `None` if `load` has missed one of the route's tables, or if a later load up to `ldts` may have changed its keys.
    ///
    /// `load` may be about to be replaced. Every key that it has changed is then restated
    /// anyway, so any other can change only if its rows differ between the two batches.
    pub fn new(
        ledger: &'a Ledger,
        load: &'a Entry,
        source: &Source,
        route: &Route,
        ldts: Ldts,
    ) -> Option<Self> {
        let is_between = |other: &&Entry| {
            other.ldts <= ldts && other.place_in_history() > load.place_in_history()
        };
        let between = Vec::from_iter(ledger.standing().filter(is_between));

        // A load of another scope can reach only the keys that are free to move there.
        let can_move = |element: &&Element| {
            CoverageFields::of(source, element).is_none_or(|fields| fields.can_move(element))
        };
        let tables = tables_with_prefixes(route)
            .into_iter()
            .map(|target| route.targets[target]);
        let with_moving_keys = Vec::from_iter(tables.filter(can_move));
        let has_left_alone = |other: &&Entry| {
            let has_written_nothing =
                |element: &&Element| ledger.rows_of(other.load_id, &element.table) == 0;
            other.scopes.is_some() && with_moving_keys.iter().all(has_written_nothing)
        };
        let has_fed = |element: &&Element| ledger.has_fed(load.load_id, &element.table);

        let holds = load.ldts <= ldts
            && route.targets.iter().all(has_fed)
            && between.iter().all(has_left_alone);
        holds.then_some(Base { load, between })
    }

    /// Whether no load since the base has spoken for one of these [recorded](super::scopes::Scopes::recorded) scopes.
    pub fn is_last_word_on(&self, recorded: Option<&str>) -> bool {
        let overlaps = |other: &&Entry| scopes::overlap(other.scopes.as_deref(), recorded);

        !self.between.iter().any(overlaps)
    }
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
