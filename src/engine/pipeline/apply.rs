//! Step 4: writing what the rules decide for one table. It drives step 3, so that rows are sent
//! while later keys are still being compared.

use super::compare::compare;
use super::context::{LoadContext, Purpose};
use super::deferred;
use super::findings::Findings;
use super::staged_batch::StagedBatch;
use super::table_writer::{FollowUps, TableWriter};

use crate::engine::effects::{Addition, Effects};
use crate::engine::handle::Strategy;
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::index::TargetIndex;
use crate::model::Element;

use crate::rules::positions;
use crate::spill::{Partitions, Record};
use crate::store::positions::KeyPosition;
use crate::store::{BulkLoad, CommonValue, Copy, rows};

/// From this many rows on, threads, a bulk load and fresh statistics pay.
const MANY_ROWS: u64 = 20_000;

/// Compares a table's staged rows with its fetched ones, writes the changes, and adds them to
/// `effects`.
pub fn compare_and_apply(
    context: &LoadContext,
    batch: &StagedBatch,
    target: TargetIndex,
    effects: &mut Effects,
) -> Result<Findings> {
    let LoadContext {
        txn, load_id, ldts, ..
    } = *context;
    let element = context.route.targets[target];
    let _span = tracing::info_span!("compare and apply", table = %element.table).entered();

    let changed_keys = effects.new_key_set(element);
    let follow_ups = FollowUps {
        redated: Partitions::for_few_records(&context.engine.workspace),
        deferred: Partitions::for_few_records(&context.engine.workspace),
        ended_keys: Partitions::for_few_records(&context.engine.workspace),
        positions: Partitions::for_few_records(&context.engine.workspace),
        changed_keys: changed_keys.as_ref(),
    };
    let mut findings = Findings::default();
    let mut tally = copy_changes(context, batch, target, &follow_ups, &mut findings)?;

    replace_redated(context, element, &follow_ups.redated, effects)?;
    tally += deferred::write(context, element, &follow_ups.deferred)?;
    follow_ups
        .ended_keys
        .keys(|keys| rows::end(txn, element, &keys, load_id, ldts))?;

    if positions::are_kept_for(context.source(), element) {
        context.positions(Some(element)).replace(|add| {
            follow_ups
                .positions
                .peek_all(|record| add(KeyPosition::new(record.hash_key(), record.body)))
        })?;
    }

    // Autovacuum would analyze the table too, but not before this transaction's next statement.
    let added_rows = tally.rows as u64;
    if added_rows >= MANY_ROWS && added_rows >= rows::estimate(txn, &element.table)? / 10 {
        rows::analyze(txn, &element.table)?;
    }

    // A parent that only got keys from its child has not had the whole batch.
    let is_only_parent =
        matches!(context.purpose, Purpose::Replay { .. }) && !context.route.has_feed_for(target);
    if tally.rows > 0 || !is_only_parent {
        effects.add(
            element,
            Addition {
                load_id,
                ldts,
                tally,
                keys: changed_keys,
            },
        );
    }
    Ok(findings)
}

fn replace_redated(
    context: &LoadContext,
    element: &Element,
    redated: &Partitions,
    effects: &mut Effects,
) -> Result<()> {
    let table = element.layout();
    let read = |records: &[Record], rows: &mut Vec<(HashKey, Vec<u8>)>| {
        rows.push((records[0].hash_key(), records[0].body.to_vec()));
    };

    redated.chunks(read, |rows| {
        let (keys, encoded): (Vec<HashKey>, Vec<Vec<u8>>) = rows.into_iter().unzip();
        effects.remove(context.txn, element, Some(&keys), context.ldts)?;

        let mut copy = Copy::new(context.txn, &table);
        copy.send(encoded.concat())?;
        copy.finish(keys.len() as u64)
    })
}

/// Sends every row whose values the batch has, in one COPY that runs while the threads compare.
fn copy_changes(
    context: &LoadContext,
    batch: &StagedBatch,
    target: TargetIndex,
    follow_ups: &FollowUps,
    findings: &mut Findings,
) -> Result<Tally> {
    let LoadContext { engine, txn, .. } = *context;
    let element = context.route.targets[target];
    let staged = &batch.staged[target];
    let stored = &batch.stored[target];
    let is_large = staged.len() + stored.len() >= MANY_ROWS;

    let mut bulk_load = None;
    if is_large && stored.is_empty() {
        let indexes = engine.model().indexes_of(&element.table);
        let common = CommonValue::all_of(context.source(), context.ldts, context.load_id);
        bulk_load = BulkLoad::begin(txn, element.layout(), &indexes, &common)?;
    }
    let layout = element.layout();
    let sent = bulk_load
        .as_ref()
        .map_or(&layout, |bulk_load| &bulk_load.sent);

    // A forced strategy takes the threads too, so that a small batch can go a large one's way.
    let uses_threads = is_large || engine.strategy != Strategy::Auto;
    let threads = if uses_threads {
        engine.workspace.threads
    } else {
        1
    };
    let mut writers: Vec<TableWriter> = (0..threads)
        .map(|_| TableWriter::new(context, batch, target, sent, follow_ups))
        .collect();

    let mut copy = Copy::new(txn, sent);
    compare(
        element,
        context.facts(element),
        staged,
        stored,
        &mut writers,
        |rows| copy.send(rows),
    )?;

    let mut tally = Tally::default();
    for writer in writers {
        writer.finish(&mut tally, findings)?;
    }
    copy.finish(tally.rows as u64 - follow_ups.redated.len())?;

    if let Some(bulk_load) = &bulk_load {
        bulk_load.finish(txn)?;
    }
    Ok(tally)
}
