//! What the rules compare: the rows of a batch, and the rows of the vault.

use super::shrink::Placement;
use crate::hash::{HashKey, Hashdiff};
use crate::index::Origin;
use crate::value::Ldts;

/// What a row of the batch says of its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The key has these values.
    Upsert,
    /// The key is gone.
    Delete,
    /// The key still exists. Its row is not loaded, because it is bad or lies before the window.
    Keep,
}

/// A row of the batch, hashed for one table.
#[derive(Clone, Copy, Debug)]
pub struct StagedRow<'a> {
    pub key: HashKey,
    /// Tells the rows of one hash key apart: see [`grouping`](super::grouping).
    pub digest: Hashdiff,
    pub operation: Operation,
    pub origin: Origin,
    /// Its value of `order_by`, as bytes that sort. It is empty if there is none.
    pub order: &'a [u8],
    /// Its packed values. The rules only pass them on.
    pub values: &'a [u8],
}

/// A row of the vault, as far as the rules need it.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoredRow<'a> {
    pub key: HashKey,
    pub digest: Hashdiff,
    pub ldts: Ldts,
    /// Of a version.
    pub seq: i32,
    /// Of a version: it is a deletion row.
    pub is_deleted: bool,
    /// Of a counter record.
    pub counter: i32,
    /// Where it lies in what the batch is complete for. Only such a row is gone if the batch lacks
    /// its key.
    pub covered: Option<Placement>,
    /// As in a [`StagedRow`].
    pub order: &'a [u8],
}

/// What the rules must know of the batch as a whole.
#[derive(Clone, Copy, Debug)]
pub struct BatchFacts {
    pub ldts: Ldts,
    pub is_snapshot: bool,
}
