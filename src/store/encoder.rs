//! An element's row for binary COPY, and its digest for the ledger.

use crate::hash::{HashKey, Hashdiff, Hasher, Tally};
use crate::ledger::LoadId;
use crate::model::{Element, Kind, Slot, Table};
use crate::value::{Ldts, Row, Type, View, encode};

/// A row's technical columns.
#[derive(Clone, Debug, Default)]
pub struct Stored {
    pub key: HashKey,
    pub roles: Vec<HashKey>,
    pub ldts: Ldts,
    pub rsrc: String,
    pub load_id: LoadId,
    pub ledts: Ldts,
    pub seq: i32,
    pub member: i32,
    pub hashdiff: Hashdiff,
    pub deleted: bool,
    pub counter: i32,
}

impl Stored {
    pub fn ghost(element: &Element) -> Stored {
        let roles = vec![HashKey::UNKNOWN; element.roles.len()];
        Stored { roles, ldts: Ldts::GHOST, rsrc: "SYSTEM".into(), ledts: Ldts::OPEN, member: 1, ..Stored::default() }
    }
}

pub struct Encoder<'a> {
    element: &'a Element,
    table: Table,
    /// The fields in the digest, in the order of their names, so that reordering the model keeps it.
    by_name: Vec<usize>,
    /// Whether each column goes to the server.
    is_sent: Vec<bool>,
    sent: u16,
    hasher: Hasher,
    technical: Vec<u8>,
}

#[inline]
fn put(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}

#[inline]
pub(super) fn put_key(key: &HashKey, element: &Element, out: &mut Vec<u8>) {
    match element.hk_type() {
        Type::Bytea => put(&key.0[..HashKey::width(element.hash_keys)], out),
        _ => put(key.text(element).as_bytes(), out),
    }
}

impl<'a> Encoder<'a> {
    pub fn new(element: &'a Element) -> Self {
        Encoder::sending(element, &element.layout())
    }

    /// For a COPY of only these columns.
    pub fn sending(element: &'a Element, sent: &Table) -> Self {
        let table = element.layout();
        let is_sent =
            table.columns.iter().map(|column| sent.columns.iter().any(|own| own.slot == column.slot)).collect();
        let is_hashed = |field: &usize| element.tracked.contains(field) && element.kind != Kind::MultiActive;
        let mut by_name: Vec<usize> = element.stored().filter(|field| !is_hashed(field)).collect();
        by_name.sort_by_key(|&field| &element.fields[field].name);
        Encoder {
            element,
            table,
            by_name,
            is_sent,
            sent: sent.columns.len() as u16,
            hasher: Hasher::default(),
            technical: Vec::new(),
        }
    }

    /// Appends a row for COPY. Returns its digest, which leaves out what `verify` checks by other means: what the
    /// hash key and hashdiff are computed from, and `ledts`, the one column that later loads change.
    pub fn row(&mut self, row: &Stored, fields: View, out: &mut Vec<u8>) -> Tally {
        self.technical.clear();
        out.extend(self.sent.to_be_bytes());
        for (column, is_sent) in self.table.columns.iter().zip(&self.is_sent) {
            let start = out.len();
            match column.slot {
                Slot::Hk => put_key(&row.key, self.element, out),
                Slot::RoleHk(role) => put_key(&row.roles[role], &self.element.roles[role].hub, out),
                Slot::Ldts => put(&row.ldts.0.to_be_bytes(), out),
                Slot::Rsrc => put(row.rsrc.as_bytes(), out),
                Slot::LoadId => put(&row.load_id.0.to_be_bytes(), out),
                Slot::Seq => put(&row.seq.to_be_bytes(), out),
                Slot::Member => put(&row.member.to_be_bytes(), out),
                Slot::Hashdiff => put(&row.hashdiff.0, out),
                Slot::Deleted => put(&[row.deleted.into()], out),
                Slot::Counter => put(&row.counter.to_be_bytes(), out),
                Slot::Ledts => put(&row.ledts.0.to_be_bytes(), out),
                Slot::Field(field) => encode(column.ty, fields.get(field), out),
                Slot::Derived => {}
            }
            match column.slot {
                Slot::RoleHk(_) if self.element.hash_keys.is_none() => {}
                Slot::LoadId | Slot::Ledts | Slot::Field(_) => {}
                Slot::Rsrc => self.technical.extend(row.rsrc.bytes().chain([0])),
                _ => self.technical.extend_from_slice(&out[start + 4..]),
            }
            if !is_sent {
                out.truncate(start);
            }
        }
        Tally::of(self.hasher.row(&self.technical, self.element, &self.by_name, fields))
    }

    pub fn digest(&mut self, row: &Stored, fields: &Row) -> Tally {
        let all: Vec<usize> = (0..fields.width()).collect();
        self.row(row, fields.view(&all), &mut Vec::new())
    }
}
