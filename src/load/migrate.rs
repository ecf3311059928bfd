//! Bringing the vault up to the model.

use super::Loader;
use crate::error::{Error, Result};
use crate::store::schema::Plan;
use crate::store::{Access, Txn};

impl Loader {
    /// Returns what has changed, in words.
    pub fn migrate(&self) -> Result<Vec<String>> {
        // Looking first spares readers an exclusive lock when there is nothing to do.
        if self.current()?.is_some() {
            return Ok(vec![]);
        }
        let (txn, plan) = self.migrating()?;
        txn.commit().map(|()| plan.changes)
    }

    /// The SQL that [`Loader::migrate`] would run.
    pub fn migration_script(&self) -> Result<Option<String>> {
        let (txn, plan) = self.store.preview()?;
        Ok((!plan.is_empty()).then(|| plan.script(&txn)))
    }

    /// A transaction on a vault that fits the model. For a dry run, any migration is part of it.
    pub(super) fn migrated(&self, dry_run: bool) -> Result<Txn> {
        for _ in 0..3 {
            if let Some(txn) = self.current()? {
                return Ok(txn);
            }
            let (txn, _) = self.migrating()?;
            if dry_run {
                return Ok(txn);
            }
            txn.commit()?;
        }
        Err(Error::unavailable("another process keeps migrating the vault to another model; give all the same one"))
    }

    fn current(&self) -> Result<Option<Txn>> {
        let Some(txn) = self.store.open(Access::Write)? else { return Ok(None) };
        Ok(self.store.pending(&txn)?.is_empty().then_some(txn))
    }

    fn migrating(&self) -> Result<(Txn, Plan)> {
        let (txn, plan) = self.store.alone()?;
        plan.apply(&txn)?;
        plan.rebuilds.iter().try_for_each(|table| self.rebuild_in(&txn, table).map(drop))?;
        Ok((txn, plan))
    }
}
