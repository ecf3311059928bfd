//! Step 4: writing what the rules decide for one table.

use super::compare::compare;
use super::context::LoadContext;
use super::findings::Findings;
use super::repeats;
use super::stage::StagedBatch;
use super::table_writer::{FollowUps, TableWriter};

use crate::engine::handle::Strategy;
use crate::error::Result;
use crate::hash::Tally;
use crate::index::TargetIndex;

use crate::spill::Partitions;
use crate::store::{BulkLoad, Copy, rows};

/// From this many rows on, threads, a bulk load and fresh statistics pay.
const MANY_ROWS: u64 = 20_000;

/// Compares a table's staged rows with its fetched ones, and writes the changes. The keys that get
/// a row go into `changed_keys`.
pub fn apply(
    context: &LoadContext,
    batch: &StagedBatch,
    target: TargetIndex,
    changed_keys: Option<&Partitions>,
) -> Result<(Tally, Findings)> {
    let LoadContext {
        txn, load_id, ldts, ..
    } = *context;
    let element = context.route.targets[target];
    let _span = tracing::info_span!("compare and apply", table = %element.table).entered();

    let follow_ups = FollowUps {
        repeats: Partitions::for_few_records(&context.engine.workspace),
        ended_keys: Partitions::for_few_records(&context.engine.workspace),
        changed_keys,
    };
    let mut findings = Findings::default();
    let mut tally = copy_changes(context, batch, target, &follow_ups, &mut findings)?;

    tally += repeats::write(context, element, &follow_ups.repeats)?;
    follow_ups
        .ended_keys
        .keys(|keys| rows::end(txn, element, &keys, load_id, ldts))?;

    // Autovacuum would analyze the table too, but not before this transaction's next statement.
    if tally.rows as u64 >= MANY_ROWS.max(batch.stored[target].len() / 10) {
        rows::analyze(txn, &element.table)?;
    }

    Ok((tally, findings))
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
        bulk_load = BulkLoad::begin(txn, element, context.ldts, context.load_id)?;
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
        .map(|_| TableWriter::new(context, element, sent, &batch.staged, follow_ups))
        .collect();

    let mut copy = Copy::new(txn, sent);
    compare(
        element,
        context.facts(),
        staged,
        stored,
        &mut writers,
        |rows| copy.send(rows),
    )?;

    let mut tally = Tally::default();
    for writer in writers {
        writer.finish(&mut tally, findings)?;
    }
    copy.finish(tally.rows as u64)?;

    if let Some(bulk_load) = &bulk_load {
        bulk_load.finish(txn)?;
    }
    Ok(tally)
}
