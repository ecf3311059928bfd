//! Comparing a batch with a table without writing, to find the groups that it would change.

use super::compare::{ChangeSink, compare};
use super::context::LoadContext;
use super::findings::Findings;
use super::staged_batch::StagedBatch;
use super::table_writer::{FollowUps, TableWriter};
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::index::TargetIndex;
use crate::rules::Decision;
use crate::rules::restatement::Affected;

/// It has a real writer, so that new keys go on to the table's parents. The rows are thrown away.
struct Observer<'a> {
    writer: TableWriter<'a>,
    affected: Affected,
    most_affected: usize,
}

impl ChangeSink for Observer<'_> {
    #[inline]
    fn take(&mut self, group: HashKey, decision: &Decision, out: &mut Vec<u8>) -> Result<()> {
        self.writer.take(group, decision, out)?;
        out.clear();

        if !decision.changes.is_empty() {
            self.affected.add(group, self.most_affected);
        }
        Ok(())
    }
}

/// Adds to `affected` the groups that the batch would change in one table.
pub fn compare_only(
    context: &LoadContext,
    batch: &StagedBatch,
    target: TargetIndex,
    affected: &mut Affected,
) -> Result<Findings> {
    let workspace = &context.engine.workspace;
    let element = context.route.targets[target];
    let _span = tracing::info_span!("compare", table = %element.table).entered();

    let layout = element.layout();
    let follow_ups = FollowUps::new(workspace, None);
    let new_observer = |_| Observer {
        writer: TableWriter::new(context, batch, target, &layout, &follow_ups),
        affected: Affected::default(),
        most_affected: workspace.most_listed_keys() / workspace.threads,
    };
    let mut observers: Vec<Observer> = (0..workspace.threads).map(new_observer).collect();

    let staged = &batch.staged[target];
    let stored = &batch.stored[target];
    compare(
        element,
        context.facts(element),
        staged,
        stored,
        &mut observers,
        |_| Ok(()),
    )?;

    let mut findings = Findings::default();
    for observer in observers {
        observer
            .writer
            .finish(&mut Tally::default(), &mut findings)?;
        affected.merge(observer.affected, workspace.most_listed_keys());
    }
    Ok(findings)
}
