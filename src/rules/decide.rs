//! Chooses the rule for an element's kind.

use super::change::Decision;
use super::partners::Partners;
use super::rows::{BatchFacts, Operation, StagedRow, StoredRow};
use super::{counter, key_set, satellite, transactional};
use crate::model::{Element, Kind};

/// Decides for one group of rows after the other. It keeps its buffers, so that a key costs no
/// allocation.
pub struct Decider<'e, 'a> {
    element: &'e Element,
    batch: BatchFacts,
    partners: Partners<'a>,
    decision: Decision<'a>,
}

impl<'e, 'a> Decider<'e, 'a> {
    pub fn new(element: &'e Element, batch: BatchFacts) -> Self {
        Decider {
            element,
            batch,
            partners: Partners::default(),
            decision: Decision::default(),
        }
    }

    /// The rows are those of one [group](super::grouping), in any order. Either side may be empty.
    #[inline]
    pub fn decide(
        &mut self,
        stored: &mut [StoredRow<'a>],
        staged: &mut [StagedRow<'a>],
    ) -> &Decision<'a> {
        let decision = &mut self.decision;
        decision.clear();
        decision.is_absent = staged.is_empty();

        // Threads stage rows in any order, and the result must not depend on that.
        if staged.len() > 1 {
            staged.sort_unstable_by_key(|row| (row.order, row.origin, row.values));
        }

        for row in staged
            .iter()
            .filter(|row| row.operation == Operation::Upsert)
        {
            decision.upserts += 1;
            decision.last_upsert = Some(*row);
        }

        match self.element.kind {
            Kind::Hub | Kind::Link { .. } => {
                key_set::decide(self.batch.ldts, stored, staged, decision)
            }

            Kind::CounterLink { .. } => counter::decide(self.batch.ldts, stored, staged, decision),

            Kind::TransactionalLink { .. } => transactional::decide(stored, staged, decision),

            Kind::Satellite { .. }
            | Kind::MultiActiveSatellite { .. }
            | Kind::TrackingSatellite { .. }
            | Kind::Reference { .. } => {
                self.partners.reset(self.batch, stored, decision);
                satellite::decide(
                    self.element,
                    self.batch,
                    &mut self.partners,
                    staged,
                    decision,
                );
            }
        }

        decision
    }
}
