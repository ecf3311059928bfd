//! Keeping the tables in step with the model.

use super::open::Vault;
use crate::engine;
use crate::error::Result;

/// A table that was computed anew.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RebuiltTable {
    /// Its name in the database.
    pub table: String,
    /// How many rows were written to it.
    pub rows_written: i64,
    /// What its reader should know, such as columns that old batches lack.
    pub notes: Vec<String>,
}

/// What a migration has done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migration {
    /// What has changed, and what is still incomplete.
    pub changes: Vec<String>,
    /// The tables that old batches contradict, so that they could not be filled, each with the reason.
    pub failures: Vec<String>,
}

/// Migrating and rebuilding.
impl Vault {
    /// Creates or extends the tables, and fills those that are new from the journal. It says what
    /// has changed, and what is still incomplete. Loading does this by itself.
    pub fn migrate(&self) -> Result<Vec<String>> {
        let migration = self.migrate_in_detail()?;

        Ok([migration.changes, migration.failures].concat())
    }

    /// The same, with its failures apart.
    pub fn migrate_in_detail(&self) -> Result<Migration> {
        let migrated = engine::migrate(&self.engine)?;

        Ok(Migration {
            changes: [migrated.changes, migrated.fills.done, migrated.incomplete].concat(),
            failures: migrated.fills.failures,
        })
    }

    /// The SQL that [`Vault::migrate`] would run, as a script for psql. It is `None` if the vault
    /// fits the model.
    pub fn migration_script(&self) -> Result<Option<String>> {
        engine::migration_script(&self.engine)
    }

    /// Computes the table of that name anew. Surrogate keys stay.
    ///
    /// A hub, link, satellite or reference is written from the journal, with the tables that
    /// depend on it. The ledger records that, with the `reason`.
    pub fn rebuild(&self, name: &str, reason: Option<&str>) -> Result<Vec<RebuiltTable>> {
        let rebuilt = engine::rebuild(&self.engine, name, reason)?;

        let tables = rebuilt.into_iter().map(|own| RebuiltTable {
            table: own.table,
            rows_written: own.rows_written,
            notes: own.notes,
        });
        Ok(tables.collect())
    }
}
