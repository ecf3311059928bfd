//! Bringing the vault up to the model. Every command that writes does this first.

use super::handle::Engine;
use super::{derived, restate};
use crate::error::{Error, Result};
use crate::rules::restatement::incompleteness;
use crate::store::schema::REMADE_VIEW;
use crate::store::{Access, Txn, ledger, locks};

/// How often a command migrates before it takes it that another process keeps migrating back.
const ATTEMPTS: usize = 3;

/// What a migration has done, in words.
#[derive(Default)]
pub struct Migrated {
    /// To the tables' shapes.
    pub changes: Vec<String>,
    /// Which tables it has filled from the journal, or has tried to.
    pub fills: restate::CaughtUp,
    /// Which tables still lack loads.
    pub incomplete: Vec<String>,
}

impl Migrated {
    pub fn has_written(&self) -> bool {
        !self.changes.is_empty() || !self.fills.done.is_empty() || !self.fills.failures.is_empty()
    }

    /// What a load or a run should pass on.
    pub fn notes(self) -> Vec<String> {
        let mut remade_views = self.changes;
        remade_views.retain(|change| change.ends_with(REMADE_VIEW));

        [
            remade_views,
            self.fills.done,
            self.fills.failures,
            self.incomplete,
        ]
        .concat()
    }
}

/// Changes the tables, and fills those that have missed loads.
pub fn migrate(engine: &Engine) -> Result<Migrated> {
    let (txn, migrated) = begin_and_migrate(engine)?;

    txn.commit()?;
    Ok(migrated)
}

/// The same in a transaction that stays open, as for a dry run.
pub fn begin_and_migrate(engine: &Engine) -> Result<(Txn, Migrated)> {
    // Looking first spares readers an exclusive lock when no table changes its shape.
    let (txn, mut migrated) = match begin_if_current(engine)? {
        Some(txn) => (txn, Migrated::default()),
        None => begin_and_change_tables(engine)?,
    };

    let mut ledger = ledger::all(&txn)?;
    if migrated.changes.is_empty() && restate::has_tables_to_catch_up(engine, &txn, &ledger)? {
        let tables = engine.model().tables();
        locks::write(&txn, tables.iter().map(|table| &table.name))?;

        migrated.fills = restate::catch_up(engine, &txn, &[])?;
        ledger = ledger::all(&txn)?;
    }

    let elements = engine.model().elements.iter();
    migrated.incomplete = elements
        .filter_map(|element| incompleteness(&ledger, element))
        .collect();
    Ok((txn, migrated))
}

/// The SQL that [`migrate`] would run, if there is any.
pub fn migration_script(engine: &Engine) -> Result<Option<String>> {
    let (txn, plan) = engine.store.preview()?;
    if plan.is_empty() {
        return Ok(None);
    }

    Ok(Some(plan.script(&txn)))
}

/// A transaction on tables that fit the model. Any migration has been committed before it.
pub fn begin(engine: &Engine) -> Result<Txn> {
    for _ in 0..ATTEMPTS {
        if let Some(txn) = begin_if_current(engine)? {
            return Ok(txn);
        }

        let (txn, _) = begin_and_change_tables(engine)?;
        txn.commit()?;
    }

    Err(Error::unavailable(
        "another process keeps migrating the vault to another model; give all the same one",
    ))
}

fn begin_if_current(engine: &Engine) -> Result<Option<Txn>> {
    let Some(txn) = engine.store.open(Access::Write)? else {
        return Ok(None);
    };

    let is_current = engine.store.pending(&txn)?.is_empty();
    Ok(is_current.then_some(txn))
}

fn begin_and_change_tables(engine: &Engine) -> Result<(Txn, Migrated)> {
    let _span = tracing::info_span!("migrate").entered();

    let (txn, plan) = engine.store.alone(None)?;
    plan.apply(&txn)?;

    // Raw tables come first, since derived ones are computed from them.
    let fills = restate::catch_up(engine, &txn, &plan.gained_columns)?;
    for table in &plan.rebuilds {
        derived::rebuild(engine, &txn, table)?;
    }

    Ok((
        txn,
        Migrated {
            changes: plan.changes,
            fills,
            incomplete: Vec::new(),
        },
    ))
}
