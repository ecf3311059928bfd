//! Taking old history or a whole table away.

use super::open::Vault;
use crate::engine::{self, Purge};
use crate::error::Result;

/// What a purge or a drop has taken away, or would.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Removed {
    /// The number of its entry in the ledger.
    pub load_id: i64,
    /// Each table that has lost rows, with their number. Those of `journal` are batches.
    pub rows: Vec<(String, u64)>,
    /// What its reader should know.
    pub notes: Vec<String>,
    /// What derived sources have changed in closed periods by following it, in words.
    pub closed_changes: Vec<String>,
}

/// Removing. Neither can be undone.
impl Vault {
    /// Makes each source's batches before a date into one. Every answer about a later time stays.
    pub fn purge(&self, purge: &Purge) -> Result<Removed> {
        let mut purged = engine::purge(&self.recalled()?, purge)?;
        let mut closed_changes = Vec::new();
        if !purge.dry_run {
            // The lake loses what it can, even if a derived source fails.
            let derived = self.derive_all();
            let lake_notes = self.publish_to_forget();

            let unfinished = format!(
                "entry {} has purged, but the lake keeps the old rows",
                purged.entry.load_id
            );
            purged
                .notes
                .extend(lake_notes.map_err(|error| error.at(unfinished))?);
            closed_changes = derived?.closed_changes();
        }

        Ok(Removed {
            load_id: purged.entry.load_id.0,
            rows: Vec::from_iter(purged.rows),
            notes: purged.notes,
            closed_changes,
        })
    }

    /// Drops a table that has left the model. The journal stays, so the table can be filled again. A
    /// closed link needs a `reason`.
    pub fn drop_table(&self, name: &str, reason: Option<&str>) -> Result<Removed> {
        self.drop_or_try(name, reason, false)
    }

    /// What [`Vault::drop_table`] would do, or why it could not. It changes nothing.
    pub fn droppable(&self, name: &str, reason: Option<&str>) -> Result<Removed> {
        self.drop_or_try(name, reason, true)
    }

    fn drop_or_try(&self, name: &str, reason: Option<&str>, is_dry_run: bool) -> Result<Removed> {
        let dropped = engine::drop_table(&self.recalled()?, name, reason, is_dry_run)?;

        Ok(Removed {
            load_id: dropped.entry.load_id.0,
            rows: vec![(dropped.table, dropped.rows)],
            notes: dropped.notes,
            closed_changes: Vec::new(),
        })
    }
}
