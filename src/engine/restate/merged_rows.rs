//! The rows that a purge's merged batches give to the tables by themselves.

use std::collections::{BTreeMap, HashSet};

use super::standing::Standing;
use crate::engine::Engine;
use crate::engine::history::{Request, WantedTable, history};
use crate::error::Result;
use crate::journal::given::{Given, GivenBatch, GivenWriter};
use crate::ledger::Ledger;
use crate::model::{Element, Storage};
use crate::rules::restatement::Affected;
use crate::spill::Partitions;
use crate::store::Txn;

/// Shows each of these tables with its packed rows, the last table first.
pub fn merged_rows(
    engine: &Engine,
    txn: &Txn,
    standing: &Standing,
    elements: &[&Element],
    mut each: impl FnMut(&Element, &Partitions) -> Result<()>,
) -> Result<()> {
    let mut batches = standing.batches(engine, txn, elements)?;
    batches.retain(|batch| standing.ledger.is_before_purge(batch.load));

    let tables = Vec::from_iter(
        elements
            .iter()
            .map(|element| WantedTable::new(element, Affected::All)),
    );
    let no_streams = BTreeMap::new();
    let merged = history(Request {
        model: engine.model(),
        workspace: &engine.workspace,
        journal: txn,
        batches: &batches,
        tables: &tables,
        stream_rows: &no_streams,
        given_positions: None,
        found_events: &[],
    })?;

    elements
        .iter()
        .zip(&merged.rows)
        .rev()
        .try_for_each(|(element, rows)| each(element, rows))
}

/// A version that a purge has kept lacks any field that its table has gained since. So it gives way to the merged
/// batch's version of the same key, which differs only in untracked values.
pub fn prefer_to_narrower_rows(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
) -> Result<()> {
    let Some(stored) = GivenBatch::find(txn, &element.table)? else {
        return Ok(());
    };
    let mut writer = GivenWriter::new(&engine.workspace, Some(element));
    let has_gained_a_field = writer
        .header
        .fields
        .iter()
        .any(|field| !stored.header.fields.contains(field));
    if ledger.purge().is_none()
        || element.storage() != Storage::Versions
        || stored.header.rows == 0
        || !has_gained_a_field
    {
        return Ok(());
    }

    let mut merged_keys = HashSet::new();
    let standing = Standing::of(ledger, None);
    merged_rows(engine, txn, &standing, &[element], |_, rows| {
        rows.peek_all(|record| {
            merged_keys.insert(record.hash_key());
            Ok(())
        })
    })?;

    let is_purged = |load_id| {
        ledger
            .load(load_id)
            .is_some_and(|load| ledger.is_before_purge(load))
    };
    writer.continue_from(&stored.header);
    stored.read(txn, &engine.workspace, Some(element), |given| match given {
        Given::Row(row, _)
            if row.member != 0 && merged_keys.contains(&row.key) && is_purged(row.load_id) =>
        {
            Ok(())
        }
        given => writer.add(given),
    })?;
    writer.save(txn, &element.table)
}
