//! From a [`Change`] that the rules have decided on to a table's row.

use super::records::StagedValues;
use super::stamp::Stamp;
use super::table_row::TableRow;
use crate::hash::{HashKey, Hasher};
use crate::index::Origin;
use crate::model::{Element, Storage};
use crate::rules::{Change, Deletion, StagedRow, Version, grouping};
use crate::store::TechnicalColumns;
use crate::value::{Fields, Ldts, Row, nfc};

/// It keeps its buffers, so that a row costs no allocation.
pub struct RowMaker<'a> {
    element: &'a Element,
    hasher: Hasher,
    /// The row that it has made last.
    pub row: TechnicalColumns,
    pub values: StagedValues,
}

/// What a change comes to.
pub enum Made {
    /// The maker holds the row. If its key is new to the table, the table's parents may lack it.
    Row {
        origin: Origin,
        is_new_key: bool,
    },
    Repeat(Repeat),
    /// The key's newest stored version has ended.
    End(HashKey),
}

/// A deletion row or a negative counter record for a key that the batch has no values of. It repeats
/// the values of the key's newest row, and has these columns of its own.
pub struct Repeat {
    pub key: HashKey,
    pub seq: i32,
    pub counter: i32,
    pub ledts: Ldts,
    pub rsrc: String,
    /// The `order_by` of the row that caused the deletion.
    pub order: Option<String>,
}

impl<'a> RowMaker<'a> {
    pub fn new(element: &'a Element) -> Self {
        RowMaker {
            element,
            hasher: Hasher::default(),
            row: TechnicalColumns::ghost(element),
            values: StagedValues::default(),
        }
    }

    #[inline]
    pub fn make(&mut self, stamp: Stamp, change: &Change) -> Made {
        match *change {
            Change::Insert(row) | Change::Redate(row) => self.insert(stamp, &row),
            Change::Counter {
                row,
                counter,
                is_new_key,
            } => self.count(stamp, &row, counter, is_new_key),
            Change::Reversal { key, counter } => Made::Repeat(Repeat {
                key,
                seq: 0,
                counter,
                ledts: Ldts::OPEN,
                rsrc: stamp.batch_rsrc().into(),
                order: None,
            }),
            Change::Version(version) => self.add_version(stamp, &version),
            Change::Deletion(deletion) => self.delete(stamp, &deletion),
            Change::EndStored(key) => Made::End(key),
        }
    }

    pub fn table_row(&self) -> TableRow {
        TableRow {
            technical: self.row.clone(),
            fields: self.values.fields.clone(),
        }
    }

    fn insert(&mut self, stamp: Stamp, row: &StagedRow) -> Made {
        self.start_row(stamp, row);

        if self.element.storage().has_hashdiff() {
            // Where hash keys can collide, the row's digest is more than its hashdiff.
            self.row.hashdiff = if grouping::may_collide(self.element) {
                self.hasher
                    .hashdiff(self.element, Fields::of(&self.values.fields))
            } else {
                row.digest
            };
        }
        self.finish_row(row, true)
    }

    fn count(&mut self, stamp: Stamp, row: &StagedRow, counter: i32, is_new_key: bool) -> Made {
        self.start_row(stamp, row);
        self.row.counter = counter;

        // Spellings that hash alike must be stored alike, or a group's counters would not cancel.
        let fields = &mut self.values.fields;
        if !fields.is_plain() {
            *fields = fields.iter().map(|value| value.map(nfc)).collect();
        }
        self.finish_row(row, is_new_key)
    }

    fn add_version(&mut self, stamp: Stamp, version: &Version) -> Made {
        self.start_row(stamp, &version.row);
        self.row.hashdiff = version.hashdiff;
        self.row.seq = version.seq;
        self.row.member = version.member;
        self.row.ledts = end_date(stamp, version.is_superseded);
        self.row.deleted = false;
        self.finish_row(&version.row, version.is_new_key)
    }

    fn delete(&mut self, stamp: Stamp, deletion: &Deletion) -> Made {
        let mut repeat = Repeat {
            key: deletion.key,
            seq: deletion.seq,
            counter: 0,
            ledts: end_date(stamp, deletion.is_superseded),
            rsrc: stamp.batch_rsrc().into(),
            order: None,
        };
        if let Some(cause) = &deletion.cause {
            let values = StagedValues::of(cause);
            let order = self
                .element
                .order()
                .and_then(|field| values.fields.get(field));
            repeat.rsrc = stamp.row_rsrc(cause.origin, &values.rsrc).into();
            repeat.order = order.map(String::from);
        }
        let Some(last_values) = &deletion.last_values else {
            return Made::Repeat(repeat);
        };

        self.start_row(stamp, last_values);
        self.row.hashdiff = deletion.hashdiff;
        repeat.apply(self.element, stamp, &mut self.row, &mut self.values.fields);
        self.finish_row(last_values, false)
    }

    #[inline]
    fn start_row(&mut self, stamp: Stamp, staged: &StagedRow) {
        self.values.unpack(staged);
        self.row.key = staged.key;
        self.row.ldts = stamp.ldts;
        self.row.load_id = stamp.load_id;

        let rsrc = stamp.row_rsrc(staged.origin, &self.values.rsrc);
        rsrc.clone_into(&mut self.row.rsrc);
    }

    #[inline]
    fn finish_row(&mut self, staged: &StagedRow, is_new_key: bool) -> Made {
        let fields = Fields::of(&self.values.fields);
        for (index, role) in self.element.stored_roles().iter_enumerated() {
            // A key with no hash has made its line a bad row.
            self.row.roles[index] = self.hasher.role(role, fields).unwrap_or(HashKey::UNKNOWN);
        }

        Made::Row {
            origin: staged.origin,
            is_new_key,
        }
    }
}

impl Repeat {
    /// Turns a copy of the key's newest row into this one.
    pub fn apply(
        &self,
        element: &Element,
        stamp: Stamp,
        row: &mut TechnicalColumns,
        fields: &mut Row,
    ) {
        row.ldts = stamp.ldts;
        row.load_id = stamp.load_id;
        row.rsrc.clone_from(&self.rsrc);
        row.ledts = self.ledts;
        row.seq = self.seq;
        row.member = 1;
        row.deleted = element.storage() == Storage::Versions;
        row.counter = self.counter;

        if let Some(field) = element.order()
            && let Some(order) = &self.order
        {
            fields.set(field, Some(order));
        }
    }
}

/// A row that the same batch supersedes ends when it starts.
fn end_date(stamp: Stamp, is_superseded: bool) -> Ldts {
    if is_superseded {
        stamp.ldts
    } else {
        Ldts::OPEN
    }
}
