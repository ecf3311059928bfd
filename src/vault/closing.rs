//! Closing a period.

use super::answer::{Adapter, Answer};
use super::open::Vault;
use crate::audit::closes::{TotalColumns, closes};
use crate::audit::diff::Diff;
use crate::engine::{self, CloseRequest, Closed};
use crate::error::Result;

/// A period whose totals the ledger has recorded.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClosedPeriod {
    /// The number of its entry in the ledger.
    pub load_id: i64,
    /// The link's table.
    pub table: String,
    /// Its last day.
    pub through: String,
    /// The number of its rows and the sum of each measure, with their names. A measure with a unit has a sum for each
    /// unit, such as `amount EUR`.
    pub totals: Vec<(String, String)>,
    /// What its reader should know, such as rows that have no date.
    pub notes: Vec<String>,
    /// How days that were closed earlier differ from their close, in words.
    pub unaccepted_changes: Option<String>,
}

impl Vault {
    /// Closes the rows of a link whose `period` is at most this date, such as `2024-01-31`.
    ///
    /// A later load that changes them still lands, but [needs attention](crate::Loaded::needs_attention).
    /// Days that are closed already are still compared with their own close.
    pub fn close(&self, link: &str, through: &str, reason: Option<&str>) -> Result<ClosedPeriod> {
        let request = CloseRequest {
            link,
            through: Some(through),
            accepts: false,
            reason,
        };

        engine::close(&self.recalled()?, &request).map(ClosedPeriod::of)
    }

    /// Accepts the changes to a link's closed days, and gives them out as [`Vault::diff`] does.
    ///
    /// With `through`, the period also gets that last day.
    pub fn accept_changes(
        &self,
        link: &str,
        through: Option<&str>,
        reason: &str,
        out: &mut dyn Answer,
    ) -> Result<ClosedPeriod> {
        let request = CloseRequest {
            link,
            through,
            accepts: true,
            reason: Some(reason),
        };
        let closed = engine::close(&self.recalled()?, &request)?;
        let accepted_as_of = closed.accepted_as_of;
        let period = ClosedPeriod::of(closed);

        if let Some(entry) = accepted_as_of {
            self.diff(
                &Diff::of(&period.table).since_close(true).known_at(entry.0),
                out,
            )?;
        }
        Ok(period)
    }

    /// Each close, reopening and acceptance of one link, or of all.
    ///
    /// The columns are `entry`, `table`, `action`, `was_through`, `through`, `records_changed`, `totals`,
    /// `reason`, `run_by` and `run_at`.
    pub fn closes(&self, link: Option<&str>, out: &mut dyn Answer) -> Result<()> {
        closes(
            &self.recalled()?.store,
            link,
            TotalColumns::One,
            &mut Adapter(out),
        )
    }
}

impl ClosedPeriod {
    fn of(closed: Closed) -> ClosedPeriod {
        let closing = closed.entry.closing.expect("a close records its period");

        ClosedPeriod {
            load_id: closed.entry.load_id.0,
            table: closing.table,
            through: closing.through,
            totals: closing.totals,
            notes: closed.notes,
            unaccepted_changes: closed.unaccepted_changes,
        }
    }
}
