//! Bringing a history in from elsewhere.

use super::open::Vault;
use crate::engine::{self, Import, Loaded};
use crate::error::Result;

/// In and out.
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
}
