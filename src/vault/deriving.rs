//! What follows each command that may change a derived source's inputs.

use super::open::Vault;
use crate::engine::{self, Derived};
use crate::error::Result;

impl Vault {
    /// Brings all derived sources up to date. The command before it may have changed what the vault remembers.
    pub(super) fn derive_all(&self) -> Result<Derived> {
        if self.model().derived_sources().is_empty() {
            return Ok(Derived::default());
        }

        let engine = &self.recalled()?;
        engine::derive(engine, &engine.model().derived_sources(), &[], false)
    }
}
