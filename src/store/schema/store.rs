//! The ways to begin a transaction in a vault.

use std::sync::Mutex;
use std::time::Duration;

use super::catalog::Catalog;
use super::plan::Plan;
use super::planner::{obstacles, plan};
use super::server::check_server;
use super::upgrade::{plan_upgrade, read_format};
use super::{renames, sources};
use crate::connect::Database;
use crate::error::{Error, Result};
use crate::model::{Ident, Model};
use crate::spill::lock;
use crate::store::citus::Topology;
use crate::store::format::Format;
use crate::store::locks;
use crate::store::txn::{Access, Txn};

const UNDEFINED_TABLE: &str = "42P01";
const UNDEFINED_SCHEMA: &str = "3F000";

/// A model's vault in a database.
pub struct Store {
    pub model: Model,
    pub database: Database,
    pub lock_timeout: Duration,
    /// The schema's stamp when it was last found to fit the model. Planning takes long in a large model.
    fitting_stamp: Mutex<Option<String>>,
}

/// The lock on `vault_format`, by which a migration and everything else exclude each other.
#[derive(Clone, Copy)]
enum VaultLock {
    Shared,
    Exclusive,
}

impl Store {
    pub fn new(model: Model, database: Database, lock_timeout: Duration) -> Store {
        Store {
            model,
            database,
            lock_timeout,
            fitting_stamp: Mutex::default(),
        }
    }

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
            return Err(behind_the_model(&plan));
        }

        Ok(txn)
    }

    /// What a migration would do now, in a vault that exists.
    pub fn pending(&self, txn: &Txn) -> Result<Plan> {
        let mut stamp = None;
        if txn.format == Format::NEWEST {
            stamp = Some(txn.one(&sql!(file "schema_stamp"))?);
        }
        if stamp.is_some() && *lock(&self.fitting_stamp) == stamp {
            return Ok(Plan::default());
        }

        let plan = self.first_plan(txn, &Catalog::read(txn, true)?)?;
        if plan.is_empty() {
            *lock(&self.fitting_stamp) = stamp;
        }
        Ok(plan)
    }

    /// The model with all that the vault remembers of its names.
    pub fn recalled_model(&self) -> Result<Model> {
        match self.open(Access::Write)? {
            Some(txn) => self.model.remembering(sources::memory(&txn, &self.model)?),
            None => Ok(self.model.clone()),
        }
    }

    /// The renames, or if there are none the whole plan.
    fn first_plan(&self, txn: &Txn, catalog: &Catalog) -> Result<Plan> {
        let renames = renames::plan(&self.model, catalog, txn.topology)?;
        if !renames.is_empty() {
            return Ok(renames);
        }

        plan(txn, &self.model, catalog, None)
    }

    /// The tables that a migration would refuse, each with the reason.
    pub fn obstacles(&self) -> Result<Vec<(Ident, Error)>> {
        let Some(txn) = self.open(Access::Write)? else {
            return Ok(Vec::new());
        };

        if txn.isolated(|| self.pending(&txn)).is_ok() {
            return Ok(Vec::new());
        }

        // A migration with renames lands whole or not at all.
        let catalog = Catalog::read(&txn, true)?;
        if !renames::plan(&self.model, &catalog, txn.topology)?.is_empty() {
            return Ok(Vec::new());
        }
        obstacles(&txn, &self.model, &catalog)
    }

    /// Fails if a migration is pending. It is for a run that may not migrate.
    pub fn check_fits_model(&self) -> Result<()> {
        let (_, plan) = self.preview()?;
        if plan.is_empty() {
            return Ok(());
        }

        Err(behind_the_model(&plan))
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

        let mut catalog = lock_and_look(&mut txn, VaultLock::Exclusive)?;

        // The upgrade and the renames run at once, since all else is planned and recorded by their result.
        let mut first = renames::plan(&self.model, &catalog, txn.topology)?;
        if txn.format < Format::NEWEST {
            plan_upgrade(txn.format, &mut first);
            sources::record(&txn, &self.model, &catalog, &mut first)?;
        }
        if !first.is_empty() {
            first.apply(&txn)?;
            txn.format = Format::NEWEST;
            let first_format = catalog.first_format;
            catalog = Catalog::read(&txn, true)?;
            catalog.first_format = first_format;
        }

        let mut plan = plan(&txn, &self.model, &catalog, rebuilt)?;
        plan.follow(first);
        Ok((txn, plan))
    }

    /// A transaction in which no one else writes, and the plan for a rebuild of these raw tables. It keeps rawvault's readers out
    /// only if the model has changed, or if a table or view must be made anew.
    pub fn for_rebuild(&self, rebuilt: &[&Ident]) -> Result<(Txn, Plan)> {
        if let Some(txn) = self.open(Access::Write)?
            && self.pending(&txn).is_ok_and(|plan| plan.is_empty())
        {
            let tables = self.model.tables();
            locks::write(&txn, tables.iter().map(|table| &table.name))?;

            let catalog = Catalog::read(&txn, true)?;
            let plan = plan(&txn, &self.model, &catalog, Some(rebuilt))?;
            if plan.keeps_the_schema() {
                return Ok((txn, plan));
            }
        }

        self.alone(Some(rebuilt))
    }

    /// The plan that [`Store::alone`] would begin with, from a transaction that only reads.
    pub fn preview(&self) -> Result<(Txn, Plan)> {
        let mut txn = self.begin(Access::Read)?;
        let catalog = lock_and_look(&mut txn, VaultLock::Shared)?;
        let plan = self.first_plan(&txn, &catalog)?;

        Ok((txn, plan))
    }

    /// A transaction beside one that has entered the vault. It fails if the server takes longer than `patience` to
    /// answer, as a pooler does whose connections are all in use.
    pub(in crate::store) fn begin_aside(&self, patience: Duration) -> Result<Txn> {
        let connection = self.database.connection()?;
        let first_statement = connection.client().batch_execute("begin; rollback");
        if connection.wait_at_most(patience, first_statement).is_none() {
            return Err(Error::unavailable("the server has no connection to spare"));
        }

        connection.mark_clean();
        drop(connection);
        self.begin(Access::Write)
    }

    fn begin(&self, access: Access) -> Result<Txn> {
        Txn::begin(
            &self.database,
            &self.model.schema,
            access,
            self.lock_timeout,
        )
    }

    /// Keeps loads out while it reads. It begins as a writer does, with a snapshot for each statement,
    /// because a single snapshot would be older than the locks.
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
}

fn behind_the_model(plan: &Plan) -> Error {
    Error::usage(format!(
        "the vault is behind the model ({}); run `rawvault migrate`",
        plan.changes.join(", ")
    ))
}

fn lock_and_look(txn: &mut Txn, lock: VaultLock) -> Result<Catalog> {
    let has_vault = enter_vault(txn, lock)?;
    if has_vault {
        txn.format = read_format(txn)?;
    }

    if let Some(setting) = txn.topology.before_migration() {
        txn.script(&setting)?;
    }
    Catalog::read(txn, has_vault)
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
