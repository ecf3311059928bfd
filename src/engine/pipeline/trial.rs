//! Comparing a batch with a table without writing, to find the keys that it would change.

use super::census::Census;
use super::compare::{ChangeSink, compare};
use super::context::LoadContext;
use super::findings::Findings;
use super::staged_batch::StagedBatch;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::model::Element;
use crate::rules::Decision;
use crate::rules::restatement::Affected;

struct Observer<'a> {
    context: &'a LoadContext<'a>,
    element: &'a Element,
    affected: Affected,
    findings: Findings,
    census: Option<Census<'a>>,
}

impl ChangeSink for Observer<'_> {
    #[inline]
    fn take(&mut self, group: HashKey, decision: &Decision, _: &mut Vec<u8>) -> Result<()> {
        self.findings
            .add(self.context, self.element, group, decision)?;
        if let Some(census) = &mut self.census {
            census.add(decision);
        }

        if !decision.changes.is_empty() {
            let engine = self.context.engine;
            self.affected
                .add(group, engine.most_affected() / engine.workspace.threads);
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
    let engine = context.engine;
    let element = context.route.targets[target];
    let _span = tracing::info_span!("compare", table = %element.table).entered();

    let new_observer = |_| Observer {
        context,
        element,
        affected: Affected::default(),
        findings: Findings::default(),
        census: Census::new(context, batch, target),
    };
    let mut observers: Vec<Observer> = (0..engine.workspace.threads).map(new_observer).collect();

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
        findings.merge(observer.findings);
        findings.add_census(observer.census);
        affected.merge(observer.affected, engine.most_affected());
    }
    Ok(findings)
}
