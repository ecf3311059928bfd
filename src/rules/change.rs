//! What the rules decide.

use super::rows::StagedRow;
use super::shrink::Placement;
use crate::hash::{HashKey, Hashdiff};
use crate::index::Origin;
use crate::value::Ldts;

/// One change to a table.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// A hub, standard link or transactional link gets the one row of a new key.
    Insert(StagedRow<'a>),
    /// A hub's or standard link's row has a later load date than the batch, and is replaced.
    Redate(StagedRow<'a>),
    /// A counter record for a row that the batch has more or less often than the vault.
    Counter {
        row: StagedRow<'a>,
        counter: i32,
        is_new_key: bool,
    },
    /// A counter record for a row that the batch lacks. It repeats the stored values.
    Reversal {
        key: HashKey,
        counter: i32,
    },
    Version(Version<'a>),
    Deletion(Deletion<'a>),
    /// The key's newest stored version is no longer the newest, and gets its end date.
    EndStored(HashKey),
}

/// A new row of a satellite or reference.
#[derive(Clone, Copy, Debug)]
pub struct Version<'a> {
    pub row: StagedRow<'a>,
    /// In a multi-active satellite, that of the whole set.
    pub hashdiff: Hashdiff,
    pub seq: i32,
    pub member: i32,
    /// A later row of the same batch ends it.
    pub is_superseded: bool,
    /// The table has never held the key, so its parents may lack it.
    pub is_new_key: bool,
}

/// A deletion row. It repeats the key's last values.
#[derive(Clone, Copy, Debug)]
pub struct Deletion<'a> {
    pub key: HashKey,
    pub hashdiff: Hashdiff,
    pub seq: i32,
    pub is_superseded: bool,
    /// The row with those values, if the same batch brought them. Otherwise only the vault has them.
    pub last_values: Option<StagedRow<'a>>,
    /// The row that ends the key, which gives the deletion its record source and its `order_by`.
    /// There is none if a snapshot just lacks the key.
    pub cause: Option<StagedRow<'a>>,
}

impl Change<'_> {
    pub fn key(&self) -> HashKey {
        match self {
            Change::Insert(row) | Change::Redate(row) | Change::Counter { row, .. } => row.key,
            Change::Version(version) => version.row.key,
            Change::Deletion(deletion) => deletion.key,
            Change::Reversal { key, .. } | Change::EndStored(key) => *key,
        }
    }
}

/// A bad row that only the comparison shows.
#[derive(Clone, Copy, Debug)]
pub struct Conflict<'a> {
    pub row: StagedRow<'a>,
    /// The row that it contradicts, unless that is in the vault.
    pub other: Option<Origin>,
    pub contradiction: Contradiction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contradiction {
    /// A key has two different rows, and no `order_by` says which is the later.
    TwoVersions,
    /// A driving key has two partners at once.
    TwoPartners,
    /// A transaction stands twice in the batch.
    Repeated,
    /// A transaction is in the vault with other values.
    OtherPayload,
    /// Two business keys have one hash under another tool's rules.
    HashCollision,
    /// Its `order_by` is empty, and its key has had a position.
    NoPosition,
    /// Another row of its multi-active set is quarantined.
    IncompleteSet,
}

/// What a rule decides for one key, or for all partners of one driving key.
#[derive(Debug, Default)]
pub struct Decision<'a> {
    pub changes: Vec<Change<'a>>,
    pub conflicts: Vec<Conflict<'a>>,
    /// The load date of the newest stored version that the changes come after.
    pub follows: Option<Ldts>,
    /// The changes cannot be made, because they would have to come before a row of this date.
    pub behind: Option<Ldts>,
    /// Rows that were skipped, because the vault has a newer version by `order_by`.
    pub stale_rows: Vec<Origin>,
    /// The batch's last row for the group, if its position is news.
    pub last_row: Option<StagedRow<'a>>,
    /// Rows that only repeat another of the batch, and are kept once.
    pub repeated_rows: u64,
    /// For the shrink guard: the stored rows that are live and that the batch speaks for.
    pub covered_rows: u64,
    /// Where those rows lie.
    pub placement: Placement,
    /// The batch has no row of the key.
    pub is_absent: bool,
    /// How many of the batch's rows give the key values, and the last of those.
    pub upserts: u64,
    pub last_upsert: Option<StagedRow<'a>>,
}

impl<'a> Decision<'a> {
    /// Makes it empty, and keeps its buffers.
    #[inline]
    pub(super) fn clear(&mut self) {
        self.changes.clear();
        self.conflicts.clear();
        self.follows = None;
        self.behind = None;
        self.stale_rows.clear();
        self.last_row = None;
        self.repeated_rows = 0;
        self.covered_rows = 0;
        self.placement = Placement::default();
        self.is_absent = false;
        self.upserts = 0;
        self.last_upsert = None;
    }

    /// Whether the table's new rows have the `order_by` of [`Decision::last_row`].
    pub fn shows_last_order(&self) -> bool {
        let order = self.changes.iter().rev().find_map(|change| match change {
            Change::Version(version) => Some(version.row.order),
            Change::Deletion(deletion) => Some(deletion.cause?.order),
            _ => None,
        });

        order == self.last_row.map(|row| row.order)
    }

    pub(super) fn conflict(
        &mut self,
        row: &StagedRow<'a>,
        other: Option<&StagedRow>,
        contradiction: Contradiction,
    ) {
        self.conflicts.push(Conflict {
            row: *row,
            other: other.map(|other| other.origin),
            contradiction,
        });
    }
}
