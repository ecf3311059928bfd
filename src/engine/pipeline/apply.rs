//! Step 4: writing what the rules decide for one table. It drives step 3, so that rows are sent
//! while later keys are still being compared.

use super::compare::compare;
use super::context::LoadContext;
use super::deferred;
use super::findings::Findings;
use super::staged_batch::StagedBatch;
use super::table_writer::{FollowUps, TableWriter};
use crate::engine::derived::FirstRows;
use crate::engine::effects::{Addition, Effects};
use crate::engine::handle::Strategy;
use crate::engine::overlaps::Overlaps;
use crate::engine::restate;
use crate::error::Result;
use crate::hash::Tally;
use crate::index::TargetIndex;
use crate::rules::positions;
use crate::store::positions::KeyPosition;
use crate::store::rows::MANY_ROWS;
use crate::store::{CommonValue, NewRows, rows};

/// Compares a table's staged rows with its fetched ones, writes the changes, and adds them to
/// `effects`.
pub fn compare_and_apply<'a>(
    context: &LoadContext<'a>,
    batch: &StagedBatch,
    target: TargetIndex,
    effects: &mut Effects<'a>,
) -> Result<Findings> {
    let LoadContext {
        txn, load_id, ldts, ..
    } = *context;
    let element = context.route.targets[target];
    let _span = tracing::info_span!("compare and apply", table = %element.table).entered();

    let changed_keys = effects.new_key_set(element);
    let mut first_rows = None;
    if context.builder.is_some() {
        first_rows = FirstRows::of(context.engine, txn, element)?;
    }
    let follow_ups = FollowUps {
        first_rows: first_rows.as_ref(),
        ..FollowUps::new(&context.engine.workspace, changed_keys.as_ref())
    };
    let mut findings = Findings::default();
    let mut tally = copy_changes(context, batch, target, &follow_ups, &mut findings)?;

    if !follow_ups.redated.is_empty() {
        restate::replace_rows(context.engine, txn, element, &follow_ups.redated, effects)?;
    }
    tally += deferred::write(context, element, &follow_ups.deferred)?;
    follow_ups
        .ended_keys
        .keys(|keys| rows::end(txn, element, &keys, load_id, ldts))?;

    let overlaps = Overlaps {
        workspace: &context.engine.workspace,
        txn,
        satellite: element,
    };
    overlaps.of_batch(ldts, &follow_ups.periods, |origin, reason| {
        findings.add_bad_row(context, origin, || reason)
    })?;

    if positions::are_kept_for(context.source(), element) {
        context.positions(Some(element)).add(|add| {
            follow_ups
                .positions
                .peek_all(|record| add(KeyPosition::new(record.hash_key(), record.body)))
        })?;
    }

    let addition = Addition {
        load_id,
        ldts,
        tally,
        keys: changed_keys,
    };
    effects.add(element, addition);
    effects.first_rows.extend(first_rows);
    Ok(findings)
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

    let mut new_rows = NewRows::new(txn, element.layout());
    if is_large && stored.is_empty() {
        let common = CommonValue::all_of(context.source(), context.ldts, context.load_id);
        // The search for overlaps reads the table itself.
        let builder = context.builder.filter(|_| !element.may_overlap());
        new_rows.prefer_bulk(engine.model(), builder, &common)?;
    }

    // A forced strategy takes the threads too, so that a small batch can go a large one's way.
    let uses_threads = is_large || engine.strategy != Strategy::Auto;
    let threads = if uses_threads {
        engine.workspace.threads
    } else {
        1
    };

    let mut tally = Tally::default();
    new_rows.write(|sent, send| {
        let new_writer = |_| TableWriter::new(context, batch, target, sent, follow_ups);
        let mut writers = Vec::from_iter((0..threads).map(new_writer));

        compare(
            element,
            context.facts(element),
            staged,
            stored,
            &mut writers,
            send,
        )?;
        for writer in writers {
            writer.finish(&mut tally, findings)?;
        }
        Ok(tally.rows as u64)
    })?;

    Ok(tally)
}
