//! Step 1: reading a batch on all threads, and hashing its rows for each table.

use typed_index_collections::TiVec;

use super::context::{LoadContext, Purpose};
use super::events::{CollectedEvents, stage_events};
use super::findings::Findings;
use super::line_stager::LineStager;
use super::rejected::RejectedRows;
use super::staged_batch::StagedBatch;
use super::statistics::BatchStatistics;
use super::touched::Touched;
use super::{fetch, shortcut};
use crate::error::Result;
use crate::index::TargetIndex;
use crate::journal::Recording;
use crate::rules::erasure::ErasedKeys;
use crate::source::Faults;
use crate::spill::{Partitions, join};
use crate::store::erasure;

/// A thread fills several sets of partitions at once, which share its memory: one for each feed
/// while it stages, and later one for each hub of the link that it writes.
const USUAL_HUBS_OF_A_LINK: usize = 3;

pub fn stage<'a>(context: &LoadContext<'a>) -> Result<StagedBatch<'a>> {
    let none_rejected = RejectedRows::default();

    if let Some(base) = context.shortcut() {
        let mut batch = read(context, &none_rejected)?;

        if shortcut::complete(context, base, &mut batch)? {
            return Ok(batch);
        }

        // If the shortcut has passed over no line, the batch is staged in full already. A full snapshot must still be
        // read again, because its stored rows are fetched during the reading.
        if batch.statistics.unchanged.count == 0 && !context.source().is_full_snapshot() {
            return Ok(batch);
        }
    }

    stage_without(context, &none_rejected)
}

/// Stages all of the batch, with the `rejected` rows as bad rows.
pub fn stage_without<'a>(
    context: &LoadContext<'a>,
    rejected: &RejectedRows,
) -> Result<StagedBatch<'a>> {
    read(&context.without_shortcut(), rejected)
}

fn read<'a>(context: &LoadContext<'a>, rejected: &RejectedRows) -> Result<StagedBatch<'a>> {
    let _span = tracing::info_span!("stage").entered();
    let workspace = &context.engine.workspace;

    let mut batch = StagedBatch {
        statistics: BatchStatistics::default(),
        staged: partitions_for_each_table(context),
        stored: partitions_for_each_table(context),
        dirty_keys: context.route.targets.iter().map(|_| None).collect(),
        dropped_repeats: context
            .route
            .targets
            .iter()
            .map(|_| Default::default())
            .collect(),
        touched: Touched::new(workspace),
        findings: Findings::default(),
        set_aside: Partitions::for_few_records(workspace),
        recording: match context.purpose {
            Purpose::Arrival { fingerprinting, .. } => {
                Some(Recording::new(workspace, fingerprinting)?)
            }
            Purpose::Compare => None,
        },
    };

    let events = context
        .source()
        .stream()
        .map(|_| CollectedEvents::new(workspace));

    let erased_keys = erasure::keys_for(context.txn, context.source())?;

    // A full snapshot needs all stored rows whatever it holds, so they can come while it is read.
    batch.statistics = std::thread::scope(|scope| {
        let fetching = scope.spawn(|| fetch::whole_tables(context, &batch.stored));
        let read = read_lines(context, rejected, &erased_keys, &batch, events.as_ref());
        let fetched = join(fetching);

        let statistics = read?;
        fetched?;
        Result::<_>::Ok(statistics)
    })?;

    if let Some(events) = &events {
        stage_events(context, events, &mut batch)?;
        batch
            .findings
            .faults
            .check(|origin| context.place(origin))?;
    }
    Ok(batch)
}

fn partitions_for_each_table<'a>(context: &LoadContext<'a>) -> TiVec<TargetIndex, Partitions<'a>> {
    let open_at_once = context.route.feeds.len().max(USUAL_HUBS_OF_A_LINK);
    let new = |_| Partitions::new(&context.engine.workspace, open_at_once);

    context.route.targets.iter().map(new).collect()
}

fn read_lines(
    context: &LoadContext,
    rejected: &RejectedRows,
    erased_keys: &ErasedKeys,
    batch: &StagedBatch,
    events: Option<&CollectedEvents>,
) -> Result<BatchStatistics> {
    let mut stagers: Vec<LineStager> = (0..context.engine.workspace.threads)
        .map(|_| LineStager::new(context, rejected, erased_keys, batch, events))
        .collect();
    context.read_lines(&mut stagers)?;

    let mut statistics = BatchStatistics::default();
    let mut faults = Faults::default();
    for stager in stagers {
        stager.finish(&mut statistics, &mut faults)?;
    }
    faults.check(|origin| context.place(origin))?;

    statistics
        .scopes
        .add_given(context.source(), context.coverage);
    Ok(statistics)
}
