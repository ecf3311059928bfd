//! What one group of a table shows at a purge's date.

use crate::engine::rows::{PackedRow, TableRow};
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::FieldIndex;
use crate::ledger::Entry;
use crate::model::{Element, Person, Source, Storage};
use crate::rules::grouping::Grouper;
use crate::spill::{Record, Writer};
use crate::store::TechnicalColumns;
use crate::value::{Fields, Ldts, Row};

/// The `seq` of a key's first version at a load date.
const FIRST_SEQ: i32 = 0;

pub fn file_by_group(
    element: &Element,
    technical: &TechnicalColumns,
    fields: &Row,
    writer: &mut Writer,
) -> Result<()> {
    let group = Grouper::default().group_of(element, technical.key, Fields::of(fields));

    writer.push(&group, |out| {
        out.extend(technical.key.0);
        PackedRow::put(element, technical, fields, out);
    })
}

/// The rows that [`file_by_group`] has filed, by key and then in the order of history.
pub fn read_group(element: &Element, records: &[Record]) -> Vec<TableRow> {
    let read = |record: &Record| {
        let (key, body) = record.body.split_first_chunk()?;
        Some(TableRow::read(element, &Record { key, body }))
    };

    let mut rows = Vec::from_iter(records.iter().filter_map(read));
    rows.sort_by_key(|TableRow { technical, .. }| {
        (
            technical.key,
            technical.ldts,
            technical.seq,
            technical.member,
        )
    });
    rows
}

/// The rows that a group shows after all of these. A counter link's has the balance as its counter.
pub fn in_force(element: &Element, rows: Vec<TableRow>) -> Vec<TableRow> {
    let mut shown = Vec::new();

    for of_key in rows.chunk_by(|a, b| a.technical.key == b.technical.key) {
        let newest = &of_key[of_key.len() - 1].technical;
        let balance = of_key.iter().map(|row| row.technical.counter).sum();
        if newest.deleted || (element.storage() == Storage::Counters && balance == 0) {
            continue;
        }

        for row in of_key
            .iter()
            .filter(|row| (row.technical.ldts, row.technical.seq) == (newest.ldts, newest.seq))
        {
            let mut row = row.clone();
            row.technical.counter = balance;
            shown.push(row);
        }
    }
    shown
}

/// Makes a row the first of its key, in the load that stands for its own. A sighting keeps its date.
pub fn move_to(element: &Element, row: &mut TableRow, load: &Entry) {
    row.technical.load_id = load.load_id;
    row.technical.seq = FIRST_SEQ;

    if !element.traits().records_sightings {
        row.technical.ldts = load.ldts;
    }
}

/// What must be equal for a merged batch's row to stand for a stored one. The record source is left
/// out, since it starts anew with the load date.
#[derive(PartialEq)]
pub struct Content {
    key: HashKey,
    ldts: Ldts,
    member: i32,
    counter: i32,
    values: Row,
}

pub fn content(element: &Element, TableRow { technical, fields }: &TableRow) -> Content {
    let counter = if element.storage() == Storage::Counters {
        technical.counter
    } else {
        0
    };
    let values = element.own_fields().iter().map(|field| fields.get(field));

    Content {
        key: technical.key,
        ldts: technical.ldts,
        member: technical.member,
        counter,
        values: values.collect(),
    }
}

/// The personal fields of a table that lacks their person's key. Once the old batches are gone, no erasure could tell
/// whose an old value there is.
pub fn ownerless_fields(source: &Source, element: &Element) -> Vec<FieldIndex> {
    let columns = source.columns_of(element);
    let lacks_key = |person: &&Person| {
        person
            .key
            .iter()
            .any(|&part| !columns.contains(&Some(part)))
    };
    let is_ownerless = |column| {
        source
            .persons
            .iter()
            .filter(lacks_key)
            .any(|person| person.owns(column))
    };

    element
        .payload()
        .iter()
        .filter(|&field| columns[field].is_some_and(is_ownerless))
        .collect()
}
