//! Every Data Vault rule, as a pure function of what the vault holds for a key and what the batch says.
//! There is no SQL and no I/O in here.

mod counter;
pub mod coverage;
pub mod dimension;
pub mod file_name;
pub mod instants;
mod satellite;
pub mod settlement;
pub mod shrink;
mod transactional;
mod union;

use crate::hash::{HashKey, Hashdiff};
use crate::model::{Element, Kind};
use crate::value::Ldts;
use shrink::Position;

/// Where a row came from: which of the batch's files, and which line of it. Earlier rows sort first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(pub u64);

impl Origin {
    const LINE_BITS: u32 = 40;

    pub fn new(file: usize, line: u64) -> Origin {
        Origin((file as u64) << Self::LINE_BITS | line)
    }

    pub fn file(self) -> usize {
        (self.0 >> Self::LINE_BITS) as usize
    }

    pub fn line(self) -> u64 {
        self.0 & ((1 << Self::LINE_BITS) - 1)
    }
}

/// What a staged row says of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Says {
    /// It has these values.
    Values,
    Deleted,
    /// It exists, but the row is quarantined or lies before the window.
    Exists,
}

/// A row of the batch.
#[derive(Clone, Copy, Debug)]
pub struct Staged<'a> {
    pub key: HashKey,
    /// Its hashdiff. In a hub or link under another tool's hash rules, a fingerprint of its business key.
    pub digest: Hashdiff,
    pub says: Says,
    pub origin: Origin,
    /// The value of `order_by`, as bytes that sort.
    pub order: &'a [u8],
    /// The packed fields.
    pub fields: &'a [u8],
}

/// A row of the vault.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held<'a> {
    pub key: HashKey,
    pub digest: Hashdiff,
    pub ldts: Ldts,
    pub seq: i32,
    pub deleted: bool,
    pub counter: i32,
    /// The batch speaks for this row: if the batch lacks its key, it is gone.
    pub covered: bool,
    pub position: Position,
    pub order: &'a [u8],
}

/// A row to insert.
#[derive(Clone, Copy, Debug, Default)]
pub struct Write<'a> {
    pub key: HashKey,
    pub hashdiff: Hashdiff,
    /// The row whose values it takes. With none, it repeats the key's newest row in the vault.
    pub values: Option<Staged<'a>>,
    /// The row that ends the key, and gives the deletion row its record source and order.
    pub cause: Option<Staged<'a>>,
    pub seq: i32,
    pub member: i32,
    pub deleted: bool,
    pub counter: i32,
    /// A later row of the same batch ends it.
    pub superseded: bool,
    /// The table has never held the key, so its parents may lack it.
    pub is_new_key: bool,
}

/// A bad row that only the comparison shows.
#[derive(Clone, Copy, Debug)]
pub struct Conflict<'a> {
    pub row: Staged<'a>,
    /// The row that it contradicts, if that is in the batch.
    pub other: Option<Origin>,
    pub why: Why,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    TwoVersions,
    TwoPartners,
    Repeated,
    OtherPayload,
    HashCollision,
    IncompleteSet,
}

/// What a rule decides for one key, or for one driving key.
#[derive(Debug, Default)]
pub struct Outcome<'a> {
    pub writes: Vec<Write<'a>>,
    /// Keys whose newest held row ends here.
    pub ends: Vec<HashKey>,
    pub conflicts: Vec<Conflict<'a>>,
    /// The batch would have to write before a row of this date.
    pub behind: Option<Ldts>,
    /// Rows older than the one held.
    pub stale: u64,
    /// Held rows that are live and that the batch speaks for.
    pub live: u64,
    pub position: Position,
    /// The batch has no row of the key.
    pub is_absent: bool,
    /// The load date of the newest held row that the writes follow.
    pub follows: Option<Ldts>,
    states: Vec<satellite::State<'a>>,
}

impl<'a> Outcome<'a> {
    fn conflict(&mut self, row: &Staged<'a>, other: Option<&Staged>, why: Why) {
        self.conflicts.push(Conflict { row: *row, other: other.map(|other| other.origin), why });
    }
}

/// What the rules must know of the batch as a whole.
#[derive(Clone, Copy, Debug)]
pub struct BatchFacts {
    pub ldts: Ldts,
    pub is_snapshot: bool,
}

/// Applies the element's rule, and replaces what `out` held. The rows may come in any order.
#[inline]
pub fn decide<'a>(
    element: &Element,
    batch: BatchFacts,
    held: &mut [Held<'a>],
    staged: &mut [Staged<'a>],
    out: &mut Outcome<'a>,
) {
    out.writes.clear();
    out.ends.clear();
    out.conflicts.clear();
    out.behind = None;
    out.follows = None;
    out.stale = 0;
    out.live = 0;
    out.position = Position::default();
    out.is_absent = staged.is_empty();

    if staged.len() > 1 {
        staged.sort_unstable_by(|a, b| (a.order, a.origin, a.fields).cmp(&(b.order, b.origin, b.fields)));
    }

    match element.kind {
        Kind::Hub | Kind::Link => union::decide(held, staged, out),
        Kind::Counter => counter::decide(batch.ldts, held, staged, out),
        Kind::Transactional => transactional::decide(held, staged, out),
        Kind::Satellite | Kind::MultiActive | Kind::Tracking | Kind::Reference => {
            satellite::decide(element, batch, held, staged, out)
        }
    }
}
