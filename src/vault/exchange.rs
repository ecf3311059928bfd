//! Bringing a history in from elsewhere, and publishing to a lake.

use super::open::Vault;
use crate::engine::{self, Import, Loaded, Published};
use crate::error::{Result, count};

/// Importing and publishing.
impl Vault {
    /// Gives a satellite, a reference or a link the history that it had elsewhere. That must lie before the table's first
    /// load. It is one entry in the ledger, which [`Vault::undo`] takes back.
    pub fn import(&self, import: &Import) -> Result<Loaded> {
        let mut loaded = engine::import(&self.recalled()?, import)?;

        if !import.dry_run {
            loaded
                .closed_changes
                .extend(self.derive_all()?.closed_changes());
        }
        Ok(loaded)
    }

    /// Brings a Delta Lake table for each table of the model up to date, under the model's `publish`. Each then has exactly
    /// the rows of the vault's table, as of one entry of the ledger. [`Vault::run`], [`Vault::erase`] and [`Vault::purge`] do
    /// this last.
    pub fn publish(&self) -> Result<Published> {
        engine::publish(&self.recalled()?)
    }

    /// The last step of a command that publishes. Returns what its user should hear.
    pub(super) fn publish_last(&self) -> Result<Vec<String>> {
        if self.model().publish.is_none() {
            return Ok(Vec::new());
        }
        let Some(published) = engine::publish_if_asked(&self.recalled()?)? else {
            return Ok(Vec::new());
        };

        let mut notes = published.notes;
        let changed = published
            .tables
            .iter()
            .filter(|table| table.has_changed)
            .count();
        if changed > 0 {
            notes.push(format!(
                "published {} to {}",
                count(changed as u64, "table"),
                published.to
            ));
        }
        Ok(notes)
    }

    /// Publishes after an erasure or a purge. It fails if the vault has a lake that this does not reach.
    pub(super) fn publish_to_forget(&self) -> Result<Vec<String>> {
        let notes = self
            .publish_last()
            .map_err(|error| error.at("`rawvault publish` must succeed"))?;

        engine::check_has_no_other_lake(&self.engine)?;
        Ok(notes)
    }
}
