//! What the ledger keeps of a closed period.

use serde::{Deserialize, Serialize};

use crate::error::list;

/// Its JSON is part of the vault's format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Closing {
    /// The link's table.
    pub table: String,
    /// Its column with the business date, and the time zone in which days began. A later change of
    /// the model does not move the period.
    pub column: String,
    pub zone: String,
    /// The period's last day.
    pub through: String,
    /// The number of the period's rows and the sum of each measure, with their names.
    pub totals: Vec<(String, String)>,
    /// From this close on, all of the period's days are compared with their rows at this close.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub accepts: bool,
}

/// How an entry has changed a closed period.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClosedChange {
    /// The period, with its totals after the change.
    pub period: Closing,
    /// How many of its records were added or removed.
    pub records: u64,
    /// In words, for a message.
    pub description: String,
}

impl Closing {
    pub fn total(&self, name: &str) -> Option<&str> {
        let (_, total) = self.totals.iter().find(|(known, _)| known == name)?;
        Some(total)
    }

    /// For a message: `a close of link_sale through 2024-03-31 (rows 10, amount 0.00)`.
    pub fn describe(&self) -> String {
        let Closing { table, through, .. } = self;
        let what = if self.accepts {
            "an acceptance"
        } else {
            "a close"
        };

        format!(
            "{what} of {table} through {through} ({})",
            self.describe_totals()
        )
    }

    /// Such as "rows 10, amount 0.00".
    pub fn describe_totals(&self) -> String {
        list(
            self.totals
                .iter()
                .map(|(name, total)| format!("{name} {total}")),
        )
    }
}
