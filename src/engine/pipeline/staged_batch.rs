//! What staging leaves for the other steps.

use std::sync::atomic::AtomicU64;

use typed_index_collections::TiVec;

use super::context::LoadContext;
use super::findings::Findings;
use super::statistics::BatchStatistics;
use super::touched::Touched;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::journal::{Claims, Recording};
use crate::rules::coverage::Extent;
use crate::spill::Partitions;

/// A batch that has been read, and has no fault that refuses it so far.
pub struct StagedBatch<'a> {
    pub statistics: BatchStatistics,
    /// The staged rows of each table.
    pub staged: TiVec<TargetIndex, Partitions<'a>>,
    /// The stored rows of each table. So far only those that are fetched whole have any.
    pub stored: TiVec<TargetIndex, Partitions<'a>>,
    /// For each table, the only keys that can change, if those are known. They are sorted.
    pub dirty_keys: TiVec<TargetIndex, Option<Vec<HashKey>>>,
    /// For each table, the rows that were not staged because they repeat others.
    pub dropped_repeats: TiVec<TargetIndex, AtomicU64>,
    /// The rows of the source that its events are about.
    pub touched: Touched<'a>,
    /// What putting its events into order has shown.
    pub findings: Findings,
    /// Its [`SetAsideLine`](super::SetAsideLine)s.
    pub set_aside: Partitions<'a>,
    /// What the journal is to keep of a batch that arrives.
    pub recording: Option<Recording<'a>>,
}

impl<'a> StagedBatch<'a> {
    /// What has become of the previous snapshot's rows.
    pub fn claims(&self) -> Option<&Claims<'a>> {
        self.recording.as_ref()?.claims.as_ref()
    }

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
