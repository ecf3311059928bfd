//! Step 1: reading a batch on all threads, and hashing its rows for each table.

use typed_index_collections::{TiSlice, TiVec};

use super::context::{LoadContext, Purpose};
use super::fetch;
use super::line_stager::{LineStager, RejectedRows};
use super::statistics::BatchStatistics;
use crate::error::Result;

use crate::index::TargetIndex;
use crate::journal::Recording;
use crate::rules::coverage::Extent;
use crate::source::Faults;
use crate::spill::{Partitions, join};

/// A thread fills several sets of partitions at once, which share its memory: one for each feed
/// while it stages, and later one for each hub of the link that it writes.
const USUAL_HUBS_OF_A_LINK: usize = 3;

/// A batch that has been read, and has no fault that refuses it so far.
pub struct StagedBatch<'a> {
    pub statistics: BatchStatistics,
    /// The staged rows of each table.
    pub staged: TiVec<TargetIndex, Partitions<'a>>,
    /// The stored rows of each table. So far only those that are fetched whole have any.
    pub stored: TiVec<TargetIndex, Partitions<'a>>,
    /// Its [`SetAsideLine`](super::SetAsideLine)s.
    pub set_aside: Partitions<'a>,
    /// What the journal is to keep of a batch that arrives.
    pub recording: Option<Recording<'a>>,
}

impl StagedBatch<'_> {
    /// What the batch is complete for, if it is a snapshot.
    pub fn extent<'e>(&'e self, context: &LoadContext<'e>) -> Extent<'e> {
        Extent {
            source: context.source(),
            scopes: &self.statistics.scopes,
            window: context.coverage,
            earliest: &self.statistics.earliest,
        }
    }
}

pub fn stage<'a>(context: &LoadContext<'a>) -> Result<StagedBatch<'a>> {
    stage_without(context, &RejectedRows::new())
}

/// Stages the batch, with the `rejected` rows as bad rows.
pub fn stage_without<'a>(
    context: &LoadContext<'a>,
    rejected: &RejectedRows,
) -> Result<StagedBatch<'a>> {
    let _span = tracing::info_span!("stage").entered();

    let staged = partitions_for_each_table(context);
    let stored = partitions_for_each_table(context);
    let set_aside = Partitions::for_few_records(&context.engine.workspace);

    let recording = match context.purpose {
        Purpose::Arrival { previous, .. } => {
            Some(Recording::new(&context.engine.workspace, previous))
        }
        Purpose::Replay { .. } | Purpose::Compare => None,
    };

    // A full snapshot needs all stored rows whatever it holds, so they can come while it is read.
    let statistics = std::thread::scope(|scope| {
        let fetching = scope.spawn(|| fetch::whole_tables(context, &stored));
        let read = read_lines(context, rejected, &staged, &set_aside, recording.as_ref());
        let fetched = join(fetching);

        let statistics = read?;
        fetched?;
        Result::<_>::Ok(statistics)
    })?;

    Ok(StagedBatch {
        statistics,
        staged,
        stored,
        set_aside,
        recording,
    })
}

fn partitions_for_each_table<'a>(context: &LoadContext<'a>) -> TiVec<TargetIndex, Partitions<'a>> {
    let open_at_once = context.route.feeds.len().max(USUAL_HUBS_OF_A_LINK);
    let new = |_| Partitions::new(&context.engine.workspace, open_at_once);

    context.route.targets.iter().map(new).collect()
}

fn read_lines(
    context: &LoadContext,
    rejected: &RejectedRows,
    staged: &TiSlice<TargetIndex, Partitions>,
    set_aside: &Partitions,
    recording: Option<&Recording>,
) -> Result<BatchStatistics> {
    let mut stagers: Vec<LineStager> = (0..context.engine.workspace.threads)
        .map(|_| LineStager::new(context, rejected, staged, set_aside, recording))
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
