//! Bringing the vault up to the model. Every command that writes does this first.

use super::handle::Engine;
use super::restate::CatchUp;
use super::{derived, restate};
use crate::error::{Error, Result};
use crate::ledger::Entry;
use crate::store::gaps::Gap;
use crate::store::schema::REMADE_VIEW;
use crate::store::{self, Access, Txn, locks};

/// How often a command migrates before it concludes that another process keeps migrating back.
const ATTEMPTS: usize = 3;

/// What a migration has done, in words.
#[derive(Default)]
pub struct Migrated {
    /// The changes to the tables' shapes.
    pub changes: Vec<String>,
    pub catch_ups: Vec<CatchUp>,
    /// The tables that old batches contradict.
    pub failures: Vec<Gap>,
    /// What the other tables still lack.
    pub incomplete: Vec<String>,
    pub has_written: bool,
}

impl Migrated {
    /// Which tables it has filled from the journal.
    pub fn fills(&self) -> impl Iterator<Item = &String> {
        self.catch_ups.iter().flat_map(|catch_up| &catch_up.fills)
    }

    /// What those fills have changed in closed periods.
    pub fn closed_changes(&self) -> Vec<String> {
        let entries = self.catch_ups.iter().map(|catch_up| &catch_up.entry);
        entries.flat_map(Entry::describe_closed_changes).collect()
    }

    /// Why each of the `failures` could not be filled.
    pub fn unfilled(&self) -> Vec<String> {
        self.failures
            .iter()
            .map(|gap| gap.message.clone())
            .collect()
    }

    /// What a load or a run should pass on, besides the failures.
    pub fn notes(&self) -> Vec<String> {
        let remade_views = self
            .changes
            .iter()
            .filter(|change| change.ends_with(REMADE_VIEW));
        remade_views
            .chain(self.fills())
            .chain(&self.incomplete)
            .cloned()
            .collect()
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

    let mut gaps = restate::recorded_gaps(engine, &txn)?;
    if !migrated.has_written && gaps.iter().any(|gap| gap.is_outdated || gap.needs_fill) {
        let tables = engine.model().tables();
        locks::write(&txn, tables.iter().map(|table| &table.name))?;

        migrated.catch_ups = restate::catch_up(engine, &txn)?;
        migrated.has_written = true;
        gaps = restate::recorded_gaps(engine, &txn)?;
    }

    migrated.has_written |= store::drop_leftovers(&txn)?;
    migrated.failures = gaps.extract_if(.., |gap| gap.needs_fill).collect();
    migrated.incomplete = gaps.into_iter().map(|gap| gap.message).collect();
    Ok((txn, migrated))
}

/// The SQL that [`migrate`] would run, if there is any.
pub fn migration_script(engine: &Engine) -> Result<Option<String>> {
    let (mut txn, mut plan) = engine.store.preview()?;

    // What follows a rename can be planned only once that has run. It is rolled back.
    if plan.has_renames {
        drop(txn);
        (txn, plan) = engine.store.alone(None)?;
    }
    Ok((!plan.is_empty()).then(|| plan.script(&txn)))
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

/// The transaction has the vault to itself.
pub fn begin_and_change_tables(engine: &Engine) -> Result<(Txn, Migrated)> {
    let _span = tracing::info_span!("migrate").entered();

    let (txn, plan) = engine.store.alone(None)?;
    store::drop_leftovers(&txn)?;
    plan.apply(&txn)?;

    // Raw tables come first, since derived ones are computed from them.
    let catch_ups = restate::catch_up(engine, &txn)?;
    for table in &plan.rebuilds {
        derived::rebuild(engine, &txn, table)?;
    }

    Ok((
        txn,
        Migrated {
            changes: plan.changes,
            catch_ups,
            has_written: true,
            ..Migrated::default()
        },
    ))
}
