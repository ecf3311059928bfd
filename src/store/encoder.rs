//! An element's row for binary COPY, and its digest for the ledger.

use super::technical::TechnicalColumns;
use super::wire::{put_key, put_value};
use crate::hash::{Hasher, Tally};
use crate::index::FieldIndex;
use crate::model::{Element, Slot, Table, TableColumn};
use crate::value::{Fields, Row, encode};

/// In COPY's format, each value has its length in front.
const LENGTH_BYTES: usize = 4;

pub struct Encoder<'a> {
    element: &'a Element,
    columns: Vec<EncodedColumn>,
    sent_columns: u16,
    /// In the order of their names, so that reordering the model keeps the digest.
    digested_fields: Vec<FieldIndex>,
    hasher: Hasher,
    /// The technical columns' part of the digest.
    digested_bytes: Vec<u8>,
    /// A row that is encoded only for its digest.
    unsent: Vec<u8>,
}

struct EncodedColumn {
    column: TableColumn,
    is_sent: bool,
}

impl<'a> Encoder<'a> {
    pub fn new(element: &'a Element) -> Self {
        Encoder::sending(element, &element.layout())
    }

    /// For a COPY of only these columns.
    pub fn sending(element: &'a Element, sent: &Table) -> Self {
        let columns = element.layout().columns.into_iter();
        let columns = columns.map(|column| EncodedColumn {
            is_sent: sent
                .columns
                .iter()
                .any(|sent_column| sent_column.slot == column.slot),
            column,
        });

        // The row's own hashdiff stands for its tracked fields. A set's hashdiff does not.
        let mut digested_fields: Vec<FieldIndex> = element.own_fields().iter().collect();
        if !element.traits().has_members {
            digested_fields.retain(|field| !element.tracked.contains(field));
        }
        digested_fields.sort_by_key(|&field| element.fields[field].first_name());

        Encoder {
            element,
            columns: columns.collect(),
            sent_columns: sent.columns.len() as u16,
            digested_fields,
            hasher: Hasher::default(),
            digested_bytes: Vec::new(),
            unsent: Vec::new(),
        }
    }

    /// Appends a row for COPY, and returns its digest.
    pub fn row(&mut self, row: &TechnicalColumns, fields: Fields, out: &mut Vec<u8>) -> Tally {
        self.digested_bytes.clear();
        out.extend(self.sent_columns.to_be_bytes());

        for EncodedColumn { column, is_sent } in &self.columns {
            let start = out.len();
            put_column(self.element, column, row, fields, out);

            if is_digested(self.element, column.slot) {
                let value = &out[start + LENGTH_BYTES..];
                self.digested_bytes.extend_from_slice(value);
            }
            // A zero byte ends the record source, which is the only digested column whose length varies.
            if column.slot == Slot::Rsrc {
                self.digested_bytes.push(0);
            }

            if !is_sent {
                out.truncate(start);
            }
        }

        let technical = &self.digested_bytes;
        Tally::of(
            self.hasher
                .row(technical, self.element, &self.digested_fields, fields),
        )
    }

    pub fn digest(&mut self, row: &TechnicalColumns, fields: &Row) -> Tally {
        let mut unsent = std::mem::take(&mut self.unsent);
        unsent.clear();
        let tally = self.row(row, Fields::of(fields), &mut unsent);
        self.unsent = unsent;
        tally
    }
}

#[inline]
fn put_column(
    element: &Element,
    column: &TableColumn,
    row: &TechnicalColumns,
    fields: Fields,
    out: &mut Vec<u8>,
) {
    match column.slot {
        Slot::Hk => put_key(&row.key, element, out),
        Slot::RoleHk(role) => put_key(&row.roles[role], &element.stored_roles()[role].hub, out),
        Slot::Ldts => put_value(&row.ldts.0.to_be_bytes(), out),
        Slot::Rsrc => put_value(row.rsrc.as_bytes(), out),
        Slot::LoadId => put_value(&row.load_id.0.to_be_bytes(), out),
        Slot::Seq => put_value(&row.seq.to_be_bytes(), out),
        Slot::Member => put_value(&row.member.to_be_bytes(), out),
        Slot::Hashdiff => put_value(&row.hashdiff.0, out),
        Slot::Deleted => put_value(&[row.deleted.into()], out),
        Slot::Counter => put_value(&row.counter.to_be_bytes(), out),
        Slot::Ledts => put_value(&row.ledts.0.to_be_bytes(), out),
        Slot::Field(field) => encode(column.ty, fields.get(field), out),
        // An element's table has none.
        Slot::Other { .. } => {}
    }
}

/// Whether a column's bytes go into the digest. `verify` checks the others by other means.
#[inline]
fn is_digested(element: &Element, slot: Slot) -> bool {
    match slot {
        // Under rawvault's own rules, the link's hash key covers its hubs' keys.
        Slot::RoleHk(_) => element.hash_keys.is_some() || !element.is_link(),

        // Digests are summed by load, later loads change `ledts`, and fields are hashed by name.
        Slot::LoadId | Slot::Ledts | Slot::Field(_) | Slot::Other { .. } => false,

        Slot::Hk
        | Slot::Ldts
        | Slot::Rsrc
        | Slot::Seq
        | Slot::Member
        | Slot::Hashdiff
        | Slot::Deleted
        | Slot::Counter => true,
    }
}
