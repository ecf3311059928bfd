//! Deletion rows and negative counter records for keys that the batch has no values of.
//!
//! Such a row repeats the values of its key's newest row. The comparison has only that row's
//! hashes, so the values are read from the vault afterwards.

use super::context::LoadContext;
use crate::error::{Error, Result};
use crate::hash::{HashKey, Tally};
use crate::model::Element;
use crate::spill::{Partitions, Record, Writer};
use crate::store::{Copy, Encoder, TechnicalColumns, rows};
use crate::value::packing::{Unpacker, put_bytes};
use crate::value::{Fields, Ldts, Row};

/// What such a row has of its own.
pub struct DeferredRow {
    pub key: HashKey,
    pub seq: i32,
    pub counter: i32,
    pub ledts: Ldts,
    pub rsrc: String,
    /// The `order_by` of the row that caused the deletion.
    pub order: Option<String>,
}

impl DeferredRow {
    pub fn put(&self, writer: &mut Writer) -> Result<()> {
        writer.push(&self.key, |out| {
            out.extend(self.seq.to_ne_bytes());
            out.extend(self.counter.to_ne_bytes());
            out.extend(self.ledts.0.to_ne_bytes());
            put_bytes(self.rsrc.as_bytes(), out);

            if let Some(order) = &self.order {
                put_bytes(order.as_bytes(), out);
            }
        })
    }

    fn read(record: &Record) -> DeferredRow {
        let mut body = Unpacker::new(record.body);

        DeferredRow {
            key: record.hash_key(),
            seq: i32::from_ne_bytes(body.array()),
            counter: i32::from_ne_bytes(body.array()),
            ledts: Ldts(i64::from_ne_bytes(body.array())),
            rsrc: body.text().into(),
            order: match body.rest() {
                [] => None,
                _ => Some(body.text().into()),
            },
        }
    }
}

/// Writes the rows, and returns their tally.
pub fn write(context: &LoadContext, element: &Element, deferred: &Partitions) -> Result<Tally> {
    let mut total = Tally::default();

    let read = |records: &[Record], chunk: &mut Vec<DeferredRow>| {
        chunk.extend(records.iter().map(DeferredRow::read));
    };
    deferred.chunks(read, |chunk| {
        total += write_chunk(context, element, &chunk)?;
        Ok(())
    })?;

    Ok(total)
}

/// `deferred` is sorted by key.
fn write_chunk(
    context: &LoadContext,
    element: &Element,
    deferred: &[DeferredRow],
) -> Result<Tally> {
    let LoadContext { txn, load_id, .. } = *context;
    let keys: Vec<HashKey> = deferred
        .iter()
        .map(|deferred_row| deferred_row.key)
        .collect();

    let mut encoder = Encoder::new(element);
    let mut encoded = Vec::new();
    let mut tally = Tally::default();
    rows::newest(txn, element, &keys, load_id, |newest, fields| {
        if let Ok(position) = keys.binary_search(&newest.key) {
            let (row, fields) = repeated_row(context, element, &deferred[position], newest, fields);
            tally += encoder.row(&row, Fields::of(&fields), &mut encoded);
        }
        Ok(())
    })?;

    if tally.rows as usize != keys.len() {
        return Err(Error::unavailable(format!(
            "rows vanished from {} during the load; run `rawvault verify`, and try again",
            element.table
        )));
    }

    let table = element.layout();
    let mut copy = Copy::new(txn, &table);
    copy.send(encoded)?;
    copy.finish(tally.rows as u64)?;

    Ok(tally)
}

fn repeated_row(
    context: &LoadContext,
    element: &Element,
    deferred_row: &DeferredRow,
    newest: &TechnicalColumns,
    newest_fields: &Row,
) -> (TechnicalColumns, Row) {
    let row = TechnicalColumns {
        ldts: context.ldts,
        load_id: context.load_id,
        rsrc: deferred_row.rsrc.clone(),
        ledts: deferred_row.ledts,
        seq: deferred_row.seq,
        member: 1,
        deleted: true,
        counter: deferred_row.counter,
        ..newest.clone()
    };

    let mut fields = newest_fields.clone();
    if let Some(field) = element.order()
        && let Some(order) = &deferred_row.order
    {
        fields.set(field, Some(order));
    }

    (row, fields)
}
