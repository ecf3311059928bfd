//! Bringing the vault up to the model. Every command that writes does this first.

use super::derived;
use super::handle::Engine;
use crate::error::{Error, Result};
use crate::store::schema::Plan;
use crate::store::{Access, Txn};

/// How often a command migrates before it takes it that another process keeps migrating back.
const ATTEMPTS: usize = 3;

/// Returns what has changed, in words.
pub fn migrate(engine: &Engine) -> Result<Vec<String>> {
    // Looking first spares readers an exclusive lock when there is nothing to do.
    if begin_if_current(engine)?.is_some() {
        return Ok(Vec::new());
    }

    let (txn, plan) = begin_and_migrate(engine)?;
    txn.commit()?;
    Ok(plan.changes)
}

/// The SQL that [`migrate`] would run, if there is any.
pub fn migration_script(engine: &Engine) -> Result<Option<String>> {
    let (txn, plan) = engine.store.preview()?;
    if plan.is_empty() {
        return Ok(None);
    }

    Ok(Some(plan.script(&txn)))
}

/// A transaction on a vault that fits the model. Any migration has been committed before it.
pub fn begin(engine: &Engine) -> Result<Txn> {
    for _ in 0..ATTEMPTS {
        if let Some(txn) = begin_if_current(engine)? {
            return Ok(txn);
        }

        let (txn, _) = begin_and_migrate(engine)?;
        txn.commit()?;
    }

    Err(Error::unavailable(
        "another process keeps migrating the vault to another model; give all the same one",
    ))
}

/// The same for a dry run: any migration is part of the transaction, and goes with it.
pub fn begin_dry_run(engine: &Engine) -> Result<Txn> {
    if let Some(txn) = begin_if_current(engine)? {
        return Ok(txn);
    }

    let (txn, _) = begin_and_migrate(engine)?;
    Ok(txn)
}

fn begin_if_current(engine: &Engine) -> Result<Option<Txn>> {
    let Some(txn) = engine.store.open(Access::Write)? else {
        return Ok(None);
    };

    let is_current = engine.store.pending(&txn)?.is_empty();
    Ok(is_current.then_some(txn))
}

fn begin_and_migrate(engine: &Engine) -> Result<(Txn, Plan)> {
    let _span = tracing::info_span!("migrate").entered();

    let (txn, plan) = engine.store.alone()?;
    plan.apply(&txn)?;

    for table in &plan.rebuilds {
        derived::rebuild(engine, &txn, table)?;
    }

    Ok((txn, plan))
}
