//! What the walk through a group's batches knows so far, and what it starts from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::engine::rows::TableRow;
use crate::hash::{HashKey, Hashdiff};
use crate::index::{BatchIndex, Origin, TargetIndex};
use crate::model::Element;
use crate::rules::grouping::{self, Grouper};
use crate::rules::shrink::Placement;
use crate::rules::{KeyedRow, Operation, StoredRow};
use crate::spill::Record;
use crate::store::positions::PositionRow;
use crate::value::packing::Unpacker;
use crate::value::{Fields, Ldts};

pub struct KeyState {
    /// The place of the key's newest row among the group's rows.
    pub newest: usize,
    pub digest: Hashdiff,
    pub order: Vec<u8>,
    pub balance: i64,
    pub is_live: bool,
    /// The batches that cover its newest row, in ascending order.
    pub covered_by: Arc<[BatchIndex]>,
}

/// A batch of events speaks for a key, since the key's row of the source has an event there.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Cover {
    pub batch: BatchIndex,
    pub key: HashKey,
}

impl KeyState {
    /// Whether a batch speaks for the key. `covers` are the group's, in ascending order.
    pub fn is_covered(&self, batch: BatchIndex, key: HashKey, covers: &[Cover]) -> bool {
        self.covered_by.binary_search(&batch).is_ok()
            || covers.binary_search(&Cover { batch, key }).is_ok()
    }

    /// One row stands for all of a key's counter records.
    pub fn stored_row(&self, rows: &[TableRow], is_covered: bool) -> StoredRow<'_> {
        let newest = &rows[self.newest].technical;
        StoredRow {
            key: newest.key,
            digest: self.digest,
            ldts: newest.ldts,
            seq: newest.seq,
            is_deleted: newest.deleted,
            counter: self.balance as i32,
            covered: is_covered.then(Placement::default),
            order: &self.order,
            is_position: false,
        }
    }
}

/// The digest that the rules compare. It is the row's hashdiff, unless hash keys can collide.
#[inline]
pub fn digest_of(element: &Element, row: &TableRow, grouper: &mut Grouper) -> Hashdiff {
    if !grouping::may_collide(element) {
        return row.technical.hashdiff;
    }

    let keyed = KeyedRow {
        target: TargetIndex(0),
        key: row.technical.key,
        fields: Fields::of(&row.fields),
        order: &[],
    };
    let staged = grouper.staged(element, &keyed, Operation::Upsert, Origin::default());
    staged.row.digest
}

/// A position that a batch or a purge has left.
pub struct LeftPosition {
    pub ldts: Ldts,
    pub ordered_by: Arc<str>,
    pub position: Vec<u8>,
}

/// One record of what a group is given.
#[derive(Serialize, Deserialize)]
pub enum GivenToGroup<'r> {
    /// The packed row follows it.
    Row {
        key: [u8; 32],
    },
    Position(#[serde(borrow)] PositionRow<'r>),
}

/// The rows in the order of history, and the positions.
pub fn read_given<'r>(
    element: &Element,
    records: &[Record<'r>],
) -> (Vec<TableRow>, Vec<PositionRow<'r>>) {
    let mut rows = Vec::new();
    let mut positions = Vec::new();

    for record in records {
        let mut body = Unpacker::new(record.body);
        match body.deserialized() {
            GivenToGroup::Row { key } => rows.push(TableRow::read(
                element,
                &Record {
                    key: &key,
                    body: body.rest(),
                },
            )),
            GivenToGroup::Position(position) => positions.push(position),
        }
    }

    rows.sort_by_key(|row| {
        (
            row.place_in_history(),
            row.technical.seq,
            row.technical.member,
        )
    });
    (rows, positions)
}

impl LeftPosition {
    pub fn of(row: &PositionRow) -> LeftPosition {
        LeftPosition {
            ldts: Ldts(row.ldts),
            ordered_by: row.ordered_by.into(),
            position: row.position.into(),
        }
    }
}
