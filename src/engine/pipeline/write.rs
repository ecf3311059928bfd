//! Steps 2 to 4 for every table of a staged batch.

use std::sync::atomic::Ordering::Relaxed;

use typed_index_collections::TiVec;

use super::apply::compare_and_apply;
use super::context::LoadContext;
use super::findings::Findings;
use super::rejected::RejectedRows;
use super::set_aside::SetAsideLine;
use super::stage::stage_without;
use super::staged_batch::StagedBatch;
use super::stale_rows::StaleRows;
use super::{fetch, guards, shrink_guard, trial};
use crate::engine::effects::Effects;
use crate::engine::handle::Progress;
use crate::error::{Refusal, Result, count};
use crate::index::TargetIndex;
use crate::model::{Ident, Storage, Tie};
use crate::rules::positions;
use crate::rules::restatement::Affected;
use crate::source::Faults;
use crate::store::quarantine;

/// An arriving batch that has passed the guards, and whose bad rows are in quarantine.
pub struct Accepted<'a> {
    pub batch: StagedBatch<'a>,
    pub stale_rows: StaleRows,
}

/// What one go through the tables has shown.
#[derive(Default)]
struct Round {
    stale_rows: StaleRows,
    /// For each satellite and reference, the rows that it has kept only once.
    repeated_rows: Vec<(u64, Ident)>,
    rejected: RejectedRows,
}

/// Writes an arriving batch, and returns what it wrote too.
pub fn write<'a>(
    context: &LoadContext<'a>,
    batch: StagedBatch<'a>,
) -> Result<(Accepted<'a>, Effects<'a>)> {
    let (accepted, effects) = accept(
        context,
        batch,
        || Effects::new(context.engine, context.load_id),
        |batch, target, effects| compare_and_apply(context, batch, target, effects),
    )?;

    save_positions(context, &accepted.batch)?;
    Ok((accepted, effects))
}

/// Decides on an arriving batch as [`write`] does, but only finds the groups that it would change
/// in each table.
pub fn try_out<'a>(
    context: &LoadContext<'a>,
    batch: StagedBatch<'a>,
) -> Result<(Accepted<'a>, TiVec<TargetIndex, Affected>)> {
    accept(
        context,
        batch,
        || TiVec::from(vec![Affected::default(); context.route.targets.len()]),
        |batch, target, affected| {
            trial::compare_only(context, batch, target, &mut affected[target])
        },
    )
}

/// Takes an arriving batch through the tables, and returns what `with_table` has collected.
///
/// Rows that contradict each other show only when they are compared, and by then other tables may
/// have taken them. To quarantine them, the batch starts over with them as bad rows.
/// It also starts over before it is refused for having shrunk, since the shortcut can only estimate that.
fn accept<'a, T>(
    context: &LoadContext<'a>,
    mut batch: StagedBatch<'a>,
    new_collection: impl Fn() -> T,
    with_table: impl Fn(&StagedBatch, TargetIndex, &mut T) -> Result<Findings>,
) -> Result<(Accepted<'a>, T)> {
    if context.source().rules.quarantine || context.shortcut().is_some() {
        context.txn.savepoint()?;
    }

    let mut rejected = RejectedRows::default();
    loop {
        let mut collected = new_collection();
        let took_shortcut = batch.dirty_keys.iter().any(Option::is_some);
        let outcome = each_table(context, &batch, |target| {
            with_table(&batch, target, &mut collected)
        });
        let mut round = match outcome {
            Err(error)
                if took_shortcut && matches!(error.refusal(), Some(Refusal::Shrunk { .. })) =>
            {
                batch = start_over(context, batch, &rejected)?;
                continue;
            }
            round => round?,
        };
        let rejected_events = std::mem::take(&mut batch.findings.rejected);
        round.rejected.merge(rejected_events);

        // The batch is accepted once a round finds no further row to reject.
        if round.rejected.are_all_in(&rejected) {
            store_quarantined_rows(context, &batch)?;
            note_repeats(context, &round);
            let stale_rows = round.stale_rows;
            return Ok((Accepted { batch, stale_rows }, collected));
        }

        rejected.merge(round.rejected);
        batch = start_over(context, batch, &rejected)?;
    }
}

/// Takes back what has been written, and stages all of the batch anew.
fn start_over<'a>(
    context: &LoadContext<'a>,
    batch: StagedBatch,
    rejected: &RejectedRows,
) -> Result<StagedBatch<'a>> {
    drop(batch);
    context.txn.back_to_savepoint()?;
    if let Some(builder) = context.builder {
        builder.discard();
    }

    stage_without(context, rejected)
}

/// Fetches each table's rows, has `with_table` compare them, and checks what it finds.
fn each_table(
    context: &LoadContext,
    batch: &StagedBatch,
    mut with_table: impl FnMut(TargetIndex) -> Result<Findings>,
) -> Result<Round> {
    guards::check_batch(context, batch)?;

    let mut round = Round::default();
    let mut faults = Faults::default();

    // Children go first, because they stage their new keys for their parents.
    for (target, &element) in context.route.targets.iter_enumerated().rev() {
        (context.engine.progress)(Progress::Writing {
            table: &element.table,
        });

        fetch::rest(context, batch, target)?;
        let mut findings = with_table(target)?;
        guards::check_table(context, element, &findings)?;
        shrink_guard::check_table(context, batch, target, &mut findings)?;

        // An event that is news for its own row is not skipped, whatever other rows have said since.
        let source = context.source();
        let is_shared_by_events = source.stream().is_some() && source.tie(element) == Tie::Shared;
        if positions::is_subject_to_order(element) && !is_shared_by_events {
            round.stale_rows.add(findings.stale_rows);
        }
        if element.storage() == Storage::Versions && element.traits().notices_absence {
            let dropped = batch.dropped_repeats[target].load(Relaxed);
            round
                .repeated_rows
                .push((findings.repeated_rows + dropped, element.table.clone()));
        }
        round.rejected.merge(findings.rejected);
        faults.merge(findings.faults);
    }

    faults.check(|origin| context.place(origin))?;
    round.stale_rows.add_events(&batch.findings.stale_rows);
    Ok(round)
}

/// Tells the user of rows that were left out as repeats, since they may be double postings.
///
/// The note names the table with the fewest, because a satellite whose keys are shared between rows
/// sees repeats all the time. A link of facts counts or refuses repeats itself, and needs no note.
fn note_repeats(context: &LoadContext, round: &Round) {
    let has_facts = context
        .route
        .targets
        .iter()
        .any(|element| element.has_facts());
    let repeats_by_design = context.source().stream().is_some();

    if let Some((rows @ 1.., table)) = round.repeated_rows.iter().min()
        && !has_facts
        && !repeats_by_design
    {
        context.note(format!(
            "{table} has left out {} of other rows; if each must count, use a counter link",
            count(*rows, "repeat")
        ));
    }
}

fn save_positions(context: &LoadContext, batch: &StagedBatch) -> Result<()> {
    if !positions::are_kept_for_rows(context.source()) {
        return Ok(());
    }

    batch.touched.save(&context.positions(None))
}

/// Stores the lines that staging has set aside.
fn store_quarantined_rows(context: &LoadContext, batch: &StagedBatch) -> Result<()> {
    quarantine::add(context.txn, |store_row| {
        batch.set_aside.peek_all(|record| {
            let line = SetAsideLine::read(record);
            store_row(
                context
                    .stamp()
                    .quarantined(line.origin, line.reason, line.raw),
            )
        })
    })
}
