//! What the rules compare: the rows of a batch, and the rows of the vault.

use super::shrink::Placement;
use crate::hash::{HashKey, Hashdiff};
use crate::index::{Origin, TargetIndex};
use crate::model::{Element, Source};
use crate::value::{Fields, Ldts};

/// What a line gives to one table.
pub struct KeyedRow<'a> {
    pub target: TargetIndex,
    pub key: HashKey,
    pub fields: Fields<'a>,
    /// The line's value of `order_by`, as bytes that sort. It is empty if there is none.
    pub order: &'a [u8],
}

/// The `order` of a row that has none. Unlike `&[]`, it points at real memory: on some processors
/// `memcmp` takes many times as long with a dangling pointer, even for no bytes.
pub const NO_ORDER: &[u8] = b" ".split_at(0).0;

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
    /// It is no row of the table, and only says that its group has had the position `order`.
    pub is_position: bool,
}

impl<'a> StoredRow<'a> {
    pub fn position(group: HashKey, order: &'a [u8]) -> Self {
        StoredRow {
            key: group,
            order,
            is_position: true,
            ..StoredRow::default()
        }
    }
}

/// What the rules must know of the batch as a whole.
#[derive(Clone, Copy, Debug)]
pub struct BatchFacts {
    pub ldts: Ldts,
    pub is_snapshot: bool,
    /// Its `order_by` is the column that the table stores, so its rows can be older than stored ones.
    pub shares_order: bool,
    /// A row with no position is a bad one if its key has one. A stream's rows are judged as events.
    pub needs_known_positions: bool,
    /// The `order_by` of an older row than this counts for nothing, since positions were reset.
    pub ordered_since: Ldts,
}

impl BatchFacts {
    /// The positions of loads before `positions_since` have been reset.
    pub fn new(
        source: &Source,
        element: &Element,
        ldts: Ldts,
        positions_since: Ldts,
    ) -> BatchFacts {
        let batch_order = source
            .stored_order()
            .map(|column| &source.columns[column].name);
        let table_order = element.order().map(|field| &element.fields[field].name);

        BatchFacts {
            ldts,
            is_snapshot: source.is_snapshot(),
            shares_order: batch_order == table_order,
            needs_known_positions: source.rules.order.spans_batches()
                && source.stream().is_none()
                && !source.rules.as_snapshot,
            ordered_since: ordered_since(source, positions_since),
        }
    }
}

/// The load date from which the `order_by` in a table's rows counts.
fn ordered_since(source: &Source, positions_since: Ldts) -> Ldts {
    let was_reset = positions_since != Ldts::GHOST;

    if source.is_snapshot() {
        // A snapshot has its own rule for stored rows that claim to be newer.
        Ldts::GHOST
    } else if was_reset && source.stream().is_some() {
        // A deletion row may copy an order from before the reset. The table `positions` has them all.
        Ldts::OPEN
    } else {
        positions_since
    }
}
