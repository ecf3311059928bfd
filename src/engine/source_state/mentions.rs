//! What the batches say of each of a source's rows, as records in partitions.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::Mutex;

use typed_index_collections::TiVec;

use super::identity::identity;
use super::quarantined_keys::QuarantineCheck;
use super::tables::is_data;
use crate::engine::Engine;
use crate::hash::HashKey;
use crate::index::ColumnIndex;
use crate::model::{Model, Source};
use crate::rules::cdc::EventKind;
use crate::rules::source_rows::{Identity, Mention};
use crate::spill::{Partitions, lock};
use crate::value::packing::{Unpacker, put_bytes};

/// Stands for a cell of a quarantined event that could not be read. No value has a NUL.
pub const UNREADABLE: &str = "\0unreadable";

/// The source whose rows are asked for, and which of its columns.
pub struct Wanted<'a> {
    pub source: &'a Source,
    pub identity: Identity,
    pub columns: &'a [ColumnIndex],
    /// For each column, whether it is a part of the row itself.
    pub is_data: TiVec<ColumnIndex, bool>,
}

/// What the batches say, from all threads.
pub struct Collected<'a> {
    pub wanted: &'a Wanted<'a>,
    /// The packed mentions, by the source's rows.
    pub mentions: Partitions<'a>,
    /// The packed mentions of the truncates, each of which is about every row.
    pub truncates: Mutex<Vec<Vec<u8>>>,
    pub quarantine: QuarantineCheck<'a>,
    /// The rows that snapshots have skipped as older than their window, each with the first and last of those batches.
    /// Such a snapshot does not delete the row's version from when it lay within the window.
    pub skipped: HashMap<HashKey, RangeInclusive<u32>>,
}

impl<'a> Wanted<'a> {
    pub fn new(model: &Model, source: &'a Source, columns: &'a [ColumnIndex]) -> Self {
        Wanted {
            source,
            identity: identity(model, source),
            columns,
            is_data: is_data(model, source),
        }
    }
}

impl<'a> Collected<'a> {
    pub fn new(engine: &'a Engine, wanted: &'a Wanted<'a>) -> Self {
        Collected {
            wanted,
            mentions: Partitions::new(&engine.workspace, 1),
            truncates: Mutex::default(),
            skipped: HashMap::new(),
            quarantine: QuarantineCheck::new(engine.model(), wanted.source, &wanted.identity),
        }
    }

    pub fn add_truncate(&self, mention: &Mention) {
        let mut record = Vec::new();
        put_mention(mention, &mut record);
        lock(&self.truncates).push(record);
    }
}

#[inline]
pub fn put_mention(mention: &Mention, record: &mut Vec<u8>) {
    record.extend(mention.batch.to_be_bytes());

    record.extend([
        mention.is_of_snapshot.into(),
        mention.kind as u8,
        mention.is_gone.into(),
        mention.is_quarantined.into(),
    ]);
    put_bytes(mention.ordered_by.as_bytes(), record);
    put_bytes(mention.position, record);
    put_bytes(mention.order, record);
    record.extend(mention.values);
}

#[inline]
pub fn read_mention(record: &[u8]) -> Mention<'_> {
    let mut body = Unpacker::new(record);

    Mention {
        batch: u32::from_be_bytes(body.array()),
        is_of_snapshot: body.byte() != 0,
        kind: EventKind::ALL[usize::from(body.byte())],
        is_gone: body.byte() != 0,
        is_quarantined: body.byte() != 0,
        ordered_by: body.text(),
        position: body.bytes(),
        order: body.bytes(),
        values: body.rest(),
    }
}
