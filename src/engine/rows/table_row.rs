//! A whole row of a raw table, and the packed form in which two of them are compared.

use std::collections::BTreeMap;

use crate::hash::{HashKey, Hashdiff, Hasher};
use crate::index::FieldRange;
use crate::ledger::LoadId;
use crate::model::{Element, Storage};
use crate::rules::grouping::put_order;
use crate::spill::Record;
use crate::store::TechnicalColumns;
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Fields, Ldts, Row};

#[derive(Clone, Debug)]
pub struct TableRow {
    pub technical: TechnicalColumns,
    /// All of its element's fields. Those that other tables store may have been left NULL. An imported row may have the
    /// keys of its owners after them.
    pub fields: Row,
}

/// A row as a record's body. The record's key is the row's hash key.
#[derive(Clone, Copy)]
pub struct PackedRow<'a> {
    pub ldts: Ldts,
    pub load_id: LoadId,
    pub ledts: Ldts,
    /// All of its other columns. Rows with equal values have equal bytes.
    pub content: &'a [u8],
    /// The business keys that other tables store, and any owners' keys. A row that has no `content` has its JSON here.
    rest: &'a [u8],
}

impl TableRow {
    pub fn ghost(element: &Element) -> TableRow {
        TableRow {
            technical: TechnicalColumns::ghost(element),
            fields: Row::default(),
        }
    }

    pub fn read(element: &Element, record: &Record) -> TableRow {
        let mut row = TableRow::ghost(element);
        row.unpack(record.hash_key(), &PackedRow::read(record));
        row
    }

    /// It sorts as [`Entry::place_in_history`](crate::ledger::Entry::place_in_history) of its load does.
    pub fn place_in_history(&self) -> (Ldts, LoadId) {
        (self.technical.ldts, self.technical.load_id)
    }

    /// Whether it is a given row which says only that its group gets no row from its load.
    pub fn is_placeholder(&self) -> bool {
        self.technical.member == 0
    }

    /// Whether it is a later version that says nothing new: it has the same tracked values, order and owners.
    pub fn repeats(&self, element: &Element, before: &TableRow) -> bool {
        if element.storage() != Storage::Versions || element.traits().records_sightings {
            return false;
        }

        let news = |row: &TableRow| {
            let mut order = Vec::new();
            put_order(element, Fields::of(&row.fields), &mut order);
            let owners: Row = row.fields.iter().skip(element.fields.len()).collect();
            (row.technical.key, row.technical.hashdiff, order, owners)
        };
        let are_live = !before.technical.deleted && !self.technical.deleted;

        are_live && before.technical.ldts < self.technical.ldts && news(before) == news(self)
    }

    /// Works its hash keys and its own hashdiff out from its fields.
    pub fn hash_anew(&mut self, element: &Element) {
        let technical = &mut self.technical;
        let fields = Fields::of(&self.fields);
        let mut hasher = Hasher::default();

        // Another tool's rules give no key only for parts that they take as empty, which no token is.
        technical.key = hasher
            .key(element.hash_owner(), fields)
            .unwrap_or(technical.key);
        for (key, role) in technical.roles.iter_mut().zip(element.stored_roles()) {
            *key = hasher.role(role, fields).unwrap_or(*key);
        }
        if element.storage().has_hashdiff() {
            technical.hashdiff = hasher.hashdiff(element, fields);
        }
    }

    /// Becomes the packed row.
    pub fn unpack(&mut self, key: HashKey, packed: &PackedRow) {
        let technical = &mut self.technical;
        technical.key = key;
        technical.ldts = packed.ldts;
        technical.load_id = packed.load_id;
        technical.ledts = packed.ledts;

        let mut content = Unpacker::new(packed.content);
        technical.seq = i32::from_be_bytes(content.array());
        technical.member = i32::from_be_bytes(content.array());
        technical.counter = i32::from_be_bytes(content.array());
        technical.deleted = content.byte() != 0;
        technical.hashdiff = Hashdiff(content.array());
        for role in &mut technical.roles {
            *role = HashKey(content.array());
        }
        content.text().clone_into(&mut technical.rsrc);

        let owners = self.fields.unpack(packed.rest);
        self.fields.append_packed(content.rest());
        if !owners.is_empty() {
            self.fields.append_packed(owners);
        }
    }
}

/// Each version ends where its key's next one starts. `rows` are in the order of history.
pub fn set_end_dates(rows: &mut [TableRow]) {
    // For each key, the start and `seq` of the version after the row at hand, and that version's end.
    let mut later: BTreeMap<HashKey, ((Ldts, i32), Ldts)> = BTreeMap::new();

    for row in rows.iter_mut().rev().map(|row| &mut row.technical) {
        let version = (row.ldts, row.seq);
        row.ledts = match later.get(&row.key) {
            None => Ldts::OPEN,
            // The members of a set are one version, and end together.
            Some(&(same, end)) if same == version => end,
            Some(&((start, _), _)) => start,
        };
        later.insert(row.key, (version, row.ledts));
    }
}

impl<'a> PackedRow<'a> {
    pub fn put(element: &Element, row: &TechnicalColumns, fields: &Row, out: &mut Vec<u8>) {
        put_dates(row.ldts, row.load_id, row.ledts, out);

        let owners =
            FieldRange::new(element.fields.len()..fields.width().max(element.fields.len()));
        let fields = Fields::of(fields);
        let stored_fields = element.own_fields();

        // The `rest` comes first. Its length is filled in once it is known.
        let length_at = out.len();
        out.extend(0u32.to_ne_bytes());
        fields
            .slice(FieldRange::new(0..stored_fields.start().0))
            .pack(out);
        if !owners.is_empty() {
            fields.slice(owners).pack(out);
        }
        let length = (out.len() - length_at - size_of::<u32>()) as u32;
        out[length_at..][..size_of::<u32>()].copy_from_slice(&length.to_ne_bytes());

        // The content starts with `seq` and `member`, so that the rows of one date sort by those.
        out.extend(row.seq.to_be_bytes());
        out.extend(row.member.to_be_bytes());
        out.extend(row.counter.to_be_bytes());
        out.push(row.deleted.into());
        out.extend(row.hashdiff.0);
        for role in &row.roles {
            out.extend(role.0);
        }
        put_bytes(row.rsrc.as_bytes(), out);
        fields.slice(stored_fields).pack(out);
    }

    /// For a row of a table that has other columns than the model says. It equals no other row.
    pub fn put_json(ldts: Ldts, json: &str, out: &mut Vec<u8>) {
        put_dates(ldts, LoadId::default(), Ldts::OPEN, out);
        out.extend((json.len() as u32).to_ne_bytes());
        out.extend(json.as_bytes());
    }

    #[inline]
    pub fn read(record: &Record<'a>) -> PackedRow<'a> {
        let mut body = Unpacker::new(record.body);
        let ldts = Ldts(i64::from_ne_bytes(body.array()));
        let load_id = LoadId(i64::from_ne_bytes(body.array()));
        let ledts = Ldts(i64::from_ne_bytes(body.array()));
        let length = u32::from_ne_bytes(body.array());
        PackedRow {
            ldts,
            load_id,
            ledts,
            rest: body.take(length as usize),
            content: body.rest(),
        }
    }

    /// What [`PackedRow::put_json`] was given.
    pub fn json(&self) -> Option<&'a str> {
        let json = self.content.is_empty().then_some(self.rest)?;
        std::str::from_utf8(json).ok()
    }
}

fn put_dates(ldts: Ldts, load_id: LoadId, ledts: Ldts, out: &mut Vec<u8>) {
    out.extend(ldts.0.to_ne_bytes());
    out.extend(load_id.0.to_ne_bytes());
    out.extend(ledts.0.to_ne_bytes());
}
