//! Which keys a hub or a standard link keeps at a purge, and at which load date.
//!
//! A table's given rows need their keys in the tables above it. So each given row is noted for its
//! parents, whose turn comes later.

use super::groups::content;
use crate::engine::rows::{PackedRow, TableRow};
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::RoleIndex;
use crate::journal::given::{Given, GivenWriter};
use crate::ledger::LoadId;
use crate::model::Element;
use crate::spill::{Record, Writer};
use crate::store::TechnicalColumns;
use crate::value::packing::{Unpacker, put_serialized};
use crate::value::{Ldts, Row};

/// What a record says of a hub's or link's key. It is the record's first byte.
#[derive(Clone, Copy)]
pub enum Note {
    /// The table has this row from before the purge's date.
    Stored,
    /// The key is needed from this place in history on.
    Needed,
    /// An import that reaches past the purge's date has this row from before it.
    Imported,
}

/// Where one table's given rows go.
pub struct TableOutput<'w> {
    pub given: GivenWriter,
    /// For each hub or standard link above it: the role that it has, and where its keys are asked for.
    pub parents: Vec<(Option<RoleIndex>, Writer<'w>)>,
}

impl TableOutput<'_> {
    pub fn add(&mut self, row: &TableRow) -> Result<()> {
        for (role, writer) in &mut self.parents {
            let key = role.map_or(row.technical.key, |role| row.technical.roles[role]);
            note_need(writer, key, row.place_in_history())?;
        }
        self.given.add(Given::Row(&row.technical, &row.fields))
    }

    /// Keeps the merged batch from giving a row to a group that had none at the purge's date.
    pub fn add_placeholder(&mut self, element: &Element, merged: &TableRow) -> Result<()> {
        let mut row = merged.clone();

        row.technical.member = 0;
        for field in element
            .payload()
            .iter()
            .filter(|&field| !element.identifying_fields().contains(field))
        {
            row.fields.set(field, None);
        }
        self.given.add(Given::Row(&row.technical, &row.fields))
    }
}

pub fn note_row(
    writer: &mut Writer,
    kind: Note,
    element: &Element,
    technical: &TechnicalColumns,
    fields: &Row,
) -> Result<()> {
    writer.push(&technical.key, |out| {
        out.push(kind as u8);
        PackedRow::put(element, technical, fields, out);
    })
}

pub fn note_need(writer: &mut Writer, key: HashKey, (ldts, load): (Ldts, LoadId)) -> Result<()> {
    writer.push(&key, |out| {
        out.push(Note::Needed as u8);
        put_serialized(&(ldts.0, load.0), out);
    })
}

/// Gives a key its row, unless it is no longer needed or the merged batches give the same row.
/// `notes` are the key's [`Note`]s, and `merged` its packed rows from the merged batches.
pub fn keep_key(
    element: &Element,
    notes: &[Record],
    merged: &[Record],
    out: &mut TableOutput,
) -> Result<()> {
    let of_kind = |kind: Note| {
        let notes = notes.iter().filter(move |note| note.body[0] == kind as u8);
        notes.map(|note| Record {
            key: note.key,
            body: &note.body[1..],
        })
    };
    let Some(stored) = of_kind(Note::Stored).next() else {
        return Ok(());
    };
    let needs = of_kind(Note::Needed).map(|record| {
        let (ldts, load) = Unpacker::new(record.body).deserialized();
        (Ldts(ldts), LoadId(load))
    });

    // An import keeps its own row of each key that it needs, since a load that names the key earlier
    // may be undone.
    let mut imports = Vec::new();
    for record in of_kind(Note::Imported) {
        let mut imported = TableRow::read(element, &record);
        let import = imported.technical.load_id;
        if let Some((ldts, _)) = needs.clone().filter(|&(_, load)| load == import).min() {
            imported.technical.ldts = ldts;
            out.add(&imported)?;
            imports.push(import);
        }
    }

    // The stored row moves to the first place at which a merged batch names the key, or it is needed.
    let merged = merged
        .iter()
        .map(|record| TableRow::read(element, record))
        .min_by_key(TableRow::place_in_history);
    let named = merged.as_ref().map(TableRow::place_in_history);
    let Some(place) = named.into_iter().chain(needs).min() else {
        return Ok(());
    };
    let mut row = TableRow::read(element, &stored);
    (row.technical.ldts, row.technical.load_id) = place;

    match merged {
        _ if imports.contains(&row.technical.load_id) => Ok(()),
        Some(merged) if content(element, &merged) == content(element, &row) => Ok(()),
        _ => out.add(&row),
    }
}
