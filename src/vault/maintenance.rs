//! Keeping the tables in step with the model.

use super::open::Vault;
use crate::engine;
use crate::error::Result;

/// A derived table that was computed anew.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RebuiltTable {
    /// Its name in the database.
    pub table: String,
    /// How many rows were written to it.
    pub rows_written: i64,
}

/// Migrating and rebuilding.
impl Vault {
    /// Creates or extends the tables, and says what has changed. Loading does this by itself.
    pub fn migrate(&self) -> Result<Vec<String>> {
        engine::migrate(&self.engine)
    }

    /// The SQL that [`Vault::migrate`] would run, as a script for psql. It is `None` if the vault
    /// fits the model.
    pub fn migration_script(&self) -> Result<Option<String>> {
        engine::migration_script(&self.engine)
    }

    /// Computes the dimension, PIT or bridge of that name anew. Surrogate keys stay.
    pub fn rebuild(&self, name: &str) -> Result<Vec<RebuiltTable>> {
        let mut tables = Vec::new();

        for (table, rows_written) in engine::rebuild(&self.engine, name)? {
            tables.push(RebuiltTable {
                table,
                rows_written,
            });
        }

        Ok(tables)
    }
}
