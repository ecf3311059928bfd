//! Closing a period.

use super::open::Vault;
use crate::engine;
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
    /// The number of its rows and the sum of each measure, with their names.
    pub totals: Vec<(String, String)>,
}

impl Vault {
    /// Closes the rows of a link whose `period` is at most this date, such as `2024-01-31`.
    ///
    /// A later load that changes them still lands, but [needs attention](crate::Loaded::needs_attention).
    pub fn close(&self, link: &str, through: &str, reason: Option<&str>) -> Result<ClosedPeriod> {
        let entry = engine::close(&self.recalled()?, link, through, reason)?;
        let closing = entry.closing.expect("a close records its period");

        Ok(ClosedPeriod {
            load_id: entry.load_id.0,
            table: closing.table,
            through: closing.through,
            totals: closing.totals,
        })
    }
}
