//! Opening the vault, and keeping its tables in step with the model.

mod catalog;
mod format;
mod plan;
mod shape;
mod views;

use std::time::Duration;

pub use format::Format;
pub use plan::Plan;

use super::sql::Sql;
use super::{Access, Txn, locks};
use crate::connect::Database;
use crate::error::{Error, Result};
use crate::model::{Model, Table};
use catalog::Catalog;

pub(super) fn primary_key(table: &Table) -> Sql {
    sql!(
        "constraint {name} primary key ({columns})",
        name = table.primary_key_name(),
        columns = Sql::list(&table.primary_key)
    )
}

fn is_missing(error: &Error) -> bool {
    matches!(error.sqlstate(), Some("42P01" | "3F000"))
}

/// A model's vault in a database.
pub struct Store {
    pub model: Model,
    pub database: Database,
    pub lock_timeout: Duration,
}

impl Store {
    /// A transaction beside which no migration runs, if there is a vault.
    pub fn open(&self, access: Access) -> Result<Option<Txn>> {
        let mut txn = Txn::begin(&self.database, &self.model.schema, access, self.lock_timeout)?;
        let exists = catalog::lock(&txn, "access share")?;
        catalog::check_server(&mut txn)?;
        if !exists {
            return Ok(None);
        }
        if txn.citus && access == Access::Read {
            // The snapshot must not be older than the locks, so each statement takes its own.
            drop(txn);
            txn = Txn::begin(&self.database, &self.model.schema, Access::Write, self.lock_timeout)?;
            catalog::lock(&txn, "access share")?;
            catalog::check_server(&mut txn)?;
            locks::read(&txn, self.model.tables().iter().map(|table| &table.name))?;
        }

        txn.format = Format::read(&txn)?;
        Ok(Some(txn))
    }

    /// What a migration would do now.
    pub fn pending(&self, txn: &Txn) -> Result<Plan> {
        Plan::new(txn, &self.model, &Catalog::read(txn, true)?)
    }

    /// A transaction that has the vault to itself, and the plan that it must apply first. Its format is that
    /// which the plan leaves.
    pub fn alone(&self) -> Result<(Txn, Plan)> {
        let txn = Txn::begin(&self.database, &self.model.schema, Access::Write, self.lock_timeout)?;
        locks::one(&txn, "the schema")?;
        // Only a table's lock makes the server drop its cached belief that the schema does not exist.
        txn.script(&sql!("select from pg_namespace limit 0"))?;

        let (mut txn, plan) = self.planned(txn, "access exclusive")?;
        txn.format = Format::NEWEST;
        Ok((txn, plan))
    }

    /// The same plan, from a transaction that only reads.
    pub fn preview(&self) -> Result<(Txn, Plan)> {
        self.planned(Txn::begin(&self.database, &self.model.schema, Access::Read, self.lock_timeout)?, "access share")
    }

    fn planned(&self, mut txn: Txn, mode: &'static str) -> Result<(Txn, Plan)> {
        let exists = catalog::lock(&txn, mode)?;
        catalog::check_server(&mut txn)?;
        if exists {
            txn.format = Format::read(&txn)?;
        }
        Plan::preamble(&txn).iter().try_for_each(|preamble| txn.script(preamble))?;
        let plan = Plan::new(&txn, &self.model, &Catalog::read(&txn, exists)?)?;
        Ok((txn, plan))
    }

    /// A transaction to read a vault that has all that the model names.
    pub fn read(&self) -> Result<Txn> {
        let empty = || {
            Error::usage(format!(
                "this database has no vault in schema `{}` yet; load one with `rawvault run`",
                self.model.schema
            ))
        };
        let txn = self.open(Access::Read)?.ok_or_else(empty)?;
        match self.pending(&txn)? {
            plan if plan.alters_tables => Err(Error::usage(format!(
                "the vault is behind the model ({}); run `rawvault migrate`",
                plan.changes.join(", ")
            ))),
            _ => Ok(txn),
        }
    }
}

impl Plan {
    fn preamble(txn: &Txn) -> Option<Sql> {
        // Citus makes views and schemas on its workers only over one connection to each.
        txn.citus.then(|| sql!("set local citus.multi_shard_modify_mode = 'sequential'"))
    }

    pub fn apply(&self, txn: &Txn) -> Result<()> {
        for statement in self.statements() {
            let done = if statement.parameters().is_empty() {
                txn.script(statement)
            } else {
                txn.execute(statement).map(drop)
            };
            done.map_err(|error| error.at("cannot migrate"))?;
        }
        Ok(())
    }

    /// The statements as a script for psql.
    pub fn script(&self, txn: &Txn) -> String {
        let start = [sql!("begin"), sql!("set local search_path = {schema}", schema = txn.schema)]
            .into_iter()
            .chain(Plan::preamble(txn));
        let all: Vec<Sql> = start.chain(self.statements().cloned()).chain([sql!("commit")]).collect();
        let rebuilds = self.rebuilds.iter().map(|table| format!("-- then: rawvault rebuild {table}\n"));
        all.iter().map(|statement| statement.shown() + ";\n").chain(rebuilds).collect()
    }
}
