//! What the comparison with one table has shown, besides the changes themselves.

use super::census::Census;
use super::context::LoadContext;
use super::rejected::RejectedRows;
use crate::engine::rows::explain;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::Origin;
use crate::ledger::LoadId;
use crate::model::{Element, Storage};
use crate::rules::Decision;
use crate::rules::periods::RowsByDay;
use crate::rules::shrink::LiveRows;
use crate::source::Faults;
use crate::value::Ldts;

#[derive(Default)]
pub struct Findings {
    pub live_rows: LiveRows,
    /// See [`Census::dates`].
    pub dates: RowsByDay,
    /// Rows that were older by `order_by` than the stored version.
    pub stale_rows: Vec<Origin>,
    /// Rows that only repeat another of the batch.
    pub repeated_rows: u64,
    /// Rows of a transactional link that a snapshot lacks.
    pub lacking_rows: u64,
    /// A stored row that is newer than the batch, and that a change would have to come before.
    pub behind: Option<RowOfKey>,
    /// A later file's load, and a key that it has spoken of and that would change.
    pub overwritten: Option<(LoadId, HashKey)>,
    /// A later file's load, and an event for a row that it has deleted.
    pub revived: Option<(LoadId, Origin)>,
    /// The rows that contradict others, if they refuse the batch.
    pub faults: Faults,
    /// The rows that contradict others, if they are to be quarantined.
    pub rejected: RejectedRows,
}

/// A stored row. Of several, a message names the greatest, so that it does not depend on the threads.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RowOfKey {
    pub ldts: Ldts,
    pub key: HashKey,
}

impl Findings {
    #[inline]
    pub fn add(
        &mut self,
        context: &LoadContext,
        element: &Element,
        group: HashKey,
        decision: &Decision,
    ) -> Result<()> {
        self.stale_rows.extend(&decision.stale_rows);
        self.repeated_rows += decision.repeated_rows;

        if element.storage() == Storage::Transactions && decision.is_absent {
            self.lacking_rows += decision.covered_rows;
        }

        for conflict in &decision.conflicts {
            self.add_bad_row(context, conflict.row.origin, || {
                explain(context.stamp(), element, conflict)
            })?;
        }

        if let Some(change) = decision.changes.first() {
            let row_of_key = |ldts| RowOfKey {
                ldts,
                key: change.key(),
            };

            self.behind = self.behind.max(decision.behind.map(row_of_key));
            // A new key or another sighting takes nothing away from what was said before.
            if let Some(later_files) = context.guards().later_files
                && element.traits().notices_absence
                && let Some(load) =
                    later_files.load_that_names(&element.table, &group, decision.follows)
            {
                self.overwritten = self.overwritten.max(Some((load, change.key())));
            }
        }

        Ok(())
    }

    /// Notes a row that contradicts another. It goes into quarantine, or else refuses the batch.
    pub fn add_bad_row(
        &mut self,
        context: &LoadContext,
        origin: Origin,
        reason: impl FnOnce() -> String,
    ) -> Result<()> {
        if context.source().rules.quarantine {
            return self.rejected.add(origin, &reason());
        }

        self.faults.add(origin, reason);
        Ok(())
    }

    pub fn add_census(&mut self, census: Option<Census>) {
        if let Some(census) = census {
            self.live_rows.merge(census.live_rows);
            self.dates.merge(census.dates);
        }
    }

    /// Adds what another thread has found.
    pub fn merge(&mut self, other: Findings) {
        self.stale_rows.extend(other.stale_rows);
        self.repeated_rows += other.repeated_rows;
        self.lacking_rows += other.lacking_rows;
        self.behind = self.behind.max(other.behind);
        self.overwritten = self.overwritten.max(other.overwritten);
        self.faults.merge(other.faults);
        self.rejected.merge(other.rejected);
    }
}
