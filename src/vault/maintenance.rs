//! Keeping the tables in step with the model.

use super::open::Vault;
use crate::engine::{self, Rebuild};
use crate::error::{Refusal, Result};
use crate::model::Model;
use crate::store::schema::{ModelChange, compare_models};

/// A table that was computed anew.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RebuiltTable {
    /// Its name in the database.
    pub table: String,
    /// How many rows were written to it.
    pub rows_written: i64,
    /// How many of them have a key or a load date that it lacked.
    pub rows_added: u64,
    /// How many rows it has lost.
    pub rows_removed: u64,
    /// How many have kept their key and load date, and differ.
    pub rows_changed: u64,
    /// What its reader should know, such as columns that old batches lack.
    pub notes: Vec<String>,
    /// What the rebuild has changed in its closed period, in words.
    pub closed_change: Option<String>,
}

/// What a migration has done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Migration {
    /// What has changed, and what is still incomplete.
    pub changes: Vec<String>,
    /// The tables that old batches contradict, so that they could not be filled, each with the reason.
    pub failures: Vec<String>,
    /// What the fills have changed in periods that were closed, in words.
    pub closed_changes: Vec<String>,
}

/// Migrating and rebuilding.
impl Vault {
    /// Creates or extends the tables, and fills those that are new from the journal. It says what
    /// has changed, and what is still incomplete. Loading does this by itself.
    ///
    /// It fails if old batches contradict a table. All other changes are made even then.
    pub fn migrate(&self) -> Result<Vec<String>> {
        let migration = self.migrate_in_detail()?;

        if !migration.failures.is_empty() {
            return Err(Refusal::Unanswerable(migration.failures.join("\n")).into());
        }
        Ok(migration.changes)
    }

    /// As [`Vault::migrate`], but the tables that could not be filled are a part of the result, and no error.
    pub fn migrate_in_detail(&self) -> Result<Migration> {
        let migrated = engine::migrate(&self.recalled()?)?;

        let derived = self.derive_all()?;

        let mut fills = Vec::from_iter(migrated.fills().cloned());
        for loaded in &derived.loaded {
            fills.push(format!("derive {} at {}", loaded.source, loaded.ldts));
        }
        Ok(Migration {
            closed_changes: [migrated.closed_changes(), derived.closed_changes()].concat(),
            changes: [migrated.changes, fills, migrated.incomplete].concat(),
            failures: migrated
                .failures
                .into_iter()
                .map(|gap| gap.message)
                .collect(),
        })
    }

    /// The SQL that [`Vault::migrate`] would run, as a script for psql. It is `None` if the vault
    /// fits the model.
    pub fn migration_script(&self) -> Result<Option<String>> {
        engine::migration_script(&self.recalled()?)
    }

    /// Computes the table of that name anew. Surrogate keys stay.
    ///
    /// A hub, link, satellite or reference is written from the journal, with the tables that
    /// depend on it. The ledger records that, with the `reason`. A derived source that has this name, or feeds such a
    /// table, then gets the history that today's query gives.
    pub fn rebuild(&self, name: &str, reason: Option<&str>) -> Result<Vec<RebuiltTable>> {
        self.rebuild_with(&Rebuild::of(name).reason(reason))
    }

    /// As [`Vault::rebuild`], with options.
    pub fn rebuild_with(&self, rebuild: &Rebuild) -> Result<Vec<RebuiltTable>> {
        let rebuilt = engine::rebuild(&self.recalled()?, rebuild)?;
        let tables = rebuilt.into_iter().map(|table| RebuiltTable {
            table: table.table,
            rows_written: table.rows_written,
            rows_added: table.counts.added,
            rows_removed: table.counts.removed,
            rows_changed: table.counts.changed,
            notes: table.notes,
            closed_change: table.closed_change,
        });

        Ok(tables.collect())
    }
}

impl Model {
    /// What a migration from the `old` model to this one would do. It needs no database.
    pub fn changes_from(&self, old: &Model) -> Result<Vec<ModelChange>> {
        compare_models(old, self)
    }
}
