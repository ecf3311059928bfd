//! The ways to begin a transaction in a vault.

use std::time::Duration;

use super::catalog::Catalog;
use super::plan::Plan;
use super::planner::{obstacles, plan};
use super::server::check_server;
use super::upgrade::read_format;
use crate::connect::Database;
use crate::error::{Error, Result};
use crate::model::{Ident, Model};
use crate::store::citus::Topology;
use crate::store::format::Format;
use crate::store::locks;
use crate::store::sql::Sql;
use crate::store::txn::{Access, Txn};
use crate::value::Type;

const UNDEFINED_TABLE: &str = "42P01";
const UNDEFINED_SCHEMA: &str = "3F000";

/// A model's vault in a database.
pub struct Store {
    pub model: Model,
    pub database: Database,
    pub lock_timeout: Duration,
}

/// The lock on `vault_format`, by which a migration and everything else exclude each other.
#[derive(Clone, Copy)]
enum VaultLock {
    Shared,
    Exclusive,
}

impl Store {
    /// A transaction beside which no migration runs, if there is a vault.
    pub fn open(&self, access: Access) -> Result<Option<Txn>> {
        let mut txn = self.begin(access)?;
        let has_vault = enter_vault(&mut txn, VaultLock::Shared)?;
        if !has_vault {
            return Ok(None);
        }

        if access == Access::Read && !txn.topology.has_one_snapshot() {
            let topology = txn.topology;
            drop(txn);
            txn = self.begin_reading_under_locks(topology)?;
        }

        txn.format = read_format(&txn)?;
        Ok(Some(txn))
    }

    /// A transaction to read a vault that has all that the model names.
    pub fn read(&self) -> Result<Txn> {
        let Some(txn) = self.open(Access::Read)? else {
            return Err(Error::usage(format!(
                "this database has no vault in schema `{}` yet; load one with `rawvault run`",
                self.model.schema
            )));
        };

        let plan = self.pending(&txn)?;
        if plan.alters_tables {
            return Err(Error::usage(format!(
                "the vault is behind the model ({}); run `rawvault migrate`",
                plan.changes.join(", ")
            )));
        }

        Ok(txn)
    }

    /// What a migration would do now, in a vault that exists.
    pub fn pending(&self, txn: &Txn) -> Result<Plan> {
        plan(txn, &self.model, &Catalog::read(txn, true)?, None)
    }

    /// The tables that a migration would refuse, each with the reason.
    pub fn obstacles(&self) -> Result<Vec<(Ident, Error)>> {
        match self.open(Access::Write)? {
            Some(txn) => obstacles(&txn, &self.model, &Catalog::read(&txn, true)?),
            None => Ok(Vec::new()),
        }
    }

    /// For a run that may not migrate.
    pub fn check_fits_model(&self) -> Result<()> {
        let (_, plan) = self.preview()?;
        if plan.is_empty() {
            return Ok(());
        }

        Err(Error::usage(format!(
            "the vault is behind the model ({}); run `rawvault migrate`",
            plan.changes.join(", ")
        )))
    }

    /// A transaction that has the vault to itself, and the plan that it must apply first. Its
    /// format is that which the plan leaves. `rebuilt` are the raw tables that a rebuild names.
    pub fn alone(&self, rebuilt: Option<&[&Ident]>) -> Result<(Txn, Plan)> {
        let mut txn = self.begin(Access::Write)?;

        // A vault that does not exist yet has no table to lock.
        locks::one(&txn, "the schema")?;

        // Another process may have made the schema during that wait. Only a table's lock makes the
        // server drop its cached belief that the schema does not exist.
        txn.script(&sql!("select from pg_namespace limit 0"))?;

        let plan = self.lock_and_plan(&mut txn, VaultLock::Exclusive, rebuilt)?;
        txn.format = Format::NEWEST;
        Ok((txn, plan))
    }

    /// The plan that [`Store::alone`] would give, from a transaction that only reads.
    pub fn preview(&self) -> Result<(Txn, Plan)> {
        let mut txn = self.begin(Access::Read)?;
        let plan = self.lock_and_plan(&mut txn, VaultLock::Shared, None)?;

        Ok((txn, plan))
    }

    fn begin(&self, access: Access) -> Result<Txn> {
        let mut txn = Txn::begin(
            &self.database,
            &self.model.schema,
            access,
            self.lock_timeout,
        )?;

        for source in &self.model.sources {
            txn.renamed_sources.extend(
                source
                    .was
                    .iter()
                    .map(|former| (former.clone(), source.name.clone())),
            );
        }
        Ok(txn)
    }

    /// A snapshot must not be older than the locks, so each statement takes its own, as a writer's do.
    fn begin_reading_under_locks(&self, topology: Topology) -> Result<Txn> {
        let mut txn = self.begin(Access::Write)?;

        if let Some(setting) = topology.before_question() {
            txn.script(&setting)?;
        }
        enter_vault(&mut txn, VaultLock::Shared)?;

        let tables = self.model.tables();
        locks::read(&txn, tables.iter().map(|table| &table.name))?;
        Ok(txn)
    }

    fn lock_and_plan(
        &self,
        txn: &mut Txn,
        lock: VaultLock,
        rebuilt: Option<&[&Ident]>,
    ) -> Result<Plan> {
        let has_vault = enter_vault(txn, lock)?;
        if has_vault {
            txn.format = read_format(txn)?;
        }

        if let Some(preamble) = txn.topology.before_migration() {
            txn.script(&preamble)?;
        }

        plan(txn, &self.model, &Catalog::read(txn, has_vault)?, rebuilt)
    }
}

/// Has the derived tables that the model lacks computed anew when they come back to it.
pub fn mark_left_behind(txn: &Txn, model: &Model) -> Result<()> {
    let tables = model.tables();
    let names = Sql::array(Type::Text, tables.iter().map(|table| &table.name));

    txn.execute(&sql!(file "mark_left_behind", names))?;
    Ok(())
}

/// Locks the vault and checks the server. Returns whether there is a vault.
fn enter_vault(txn: &mut Txn, lock: VaultLock) -> Result<bool> {
    let schema = &txn.schema;
    let mode = match lock {
        VaultLock::Shared => "access share",
        VaultLock::Exclusive => "access exclusive",
    };

    // LOCK takes no snapshot, so a reader that has waited here sees the migration's result.
    let statement = sql!(
        "lock table {schema}.vault_format in {mode} mode",
        schema,
        mode
    );
    let has_vault = match txn.attempt(&statement)? {
        Ok(()) => true,
        Err(error) if matches!(error.sqlstate(), Some(UNDEFINED_TABLE | UNDEFINED_SCHEMA)) => false,
        Err(error) => return Err(error),
    };

    check_server(txn)?;
    Ok(has_vault)
}
