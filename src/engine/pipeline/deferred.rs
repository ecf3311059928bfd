//! Deletion rows and negative counter records for keys that the batch has no values of.
//!
//! Such a row repeats the values of its key's newest row. The comparison has only that row's
//! hashes, so the values are read from the vault afterwards.

use super::context::LoadContext;
use crate::engine::rows::Repeat;
use crate::error::{Error, Result};
use crate::hash::{HashKey, Tally};
use crate::model::Element;
use crate::spill::{Partitions, Record, Writer};
use crate::store::{Copy, Encoder, rows};
use crate::value::packing::{Unpacker, put_serialized};
use crate::value::{Fields, Ldts};

pub fn put(repeat: &Repeat, writer: &mut Writer) -> Result<()> {
    let new_columns = (
        repeat.seq,
        repeat.counter,
        repeat.ledts.0,
        &repeat.rsrc,
        &repeat.order,
    );
    writer.push(&repeat.key, |out| put_serialized(&new_columns, out))
}

fn read(record: &Record) -> Repeat {
    let (seq, counter, ledts, rsrc, order) = Unpacker::new(record.body).deserialized();
    Repeat {
        key: record.hash_key(),
        seq,
        counter,
        ledts: Ldts(ledts),
        rsrc,
        order,
    }
}

/// Writes the rows, and returns their tally.
pub fn write(context: &LoadContext, element: &Element, deferred: &Partitions) -> Result<Tally> {
    let mut total = Tally::default();

    let read_key =
        |records: &[Record], chunk: &mut Vec<Repeat>| chunk.extend(records.iter().map(read));
    deferred.chunks(read_key, |chunk| {
        total += write_chunk(context, element, &chunk)?;
        Ok(())
    })?;

    Ok(total)
}

/// `deferred` is sorted by key.
fn write_chunk(context: &LoadContext, element: &Element, deferred: &[Repeat]) -> Result<Tally> {
    let LoadContext { txn, load_id, .. } = *context;
    let keys: Vec<HashKey> = deferred.iter().map(|repeat| repeat.key).collect();

    let mut encoder = Encoder::new(element);
    let mut encoded = Vec::new();
    let mut tally = Tally::default();
    rows::newest(txn, element, &keys, load_id, |newest, fields| {
        if let Ok(position) = keys.binary_search(&newest.key) {
            let mut row = newest.clone();
            let mut fields = fields.clone();
            deferred[position].apply(element, context.stamp(), &mut row, &mut fields);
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
