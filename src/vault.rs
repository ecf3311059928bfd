//! The library's way in.

use std::sync::Mutex;
use std::time::Duration;

use crate::answer::Rows;
use crate::connect::Database;
use crate::error::{Error, Result};
use crate::ledger::LoadId;
use crate::load::{Batch, Event, Loaded, Loader, RunOptions, Strategy};
use crate::model::Model;
use crate::spill::{Workspace, lock};
use crate::store::schema::Store;
use crate::value::Ldts;
use crate::{audit, store};

/// What a vault may use. No setting changes what a load writes.
#[derive(Clone, Debug)]
pub struct Options {
    /// Threads that parse, hash and compare. Default: one for each core.
    pub threads: usize,
    /// Bytes of memory; past them, rows spill to temporary files. Default: 1 GiB.
    pub memory: usize,
    /// How long to wait for another load's lock. Default: five minutes.
    pub lock_timeout: Duration,
    /// How held rows are found.
    pub strategy: Strategy,
}

impl Default for Options {
    fn default() -> Options {
        let threads = std::thread::available_parallelism().map_or(1, usize::from);
        Options { threads, memory: 1 << 30, lock_timeout: Duration::from_secs(300), strategy: Strategy::Auto }
    }
}

/// A model's vault in a database. Its methods block; from async code, call them through `spawn_blocking`.
pub struct Vault(pub(crate) Loader);

impl Vault {
    /// `connection` is what psql takes: a URL or key-value pairs, completed by `PG*` variables and `.pgpass`.
    pub fn open(model: Model, connection: &str, options: Options) -> Result<Vault> {
        let store = Store { model, database: Database::new(connection)?, lock_timeout: options.lock_timeout };
        Ok(Vault(Loader {
            store,
            workspace: Workspace::new(options.threads, options.memory),
            strategy: options.strategy,
            progress: Box::new(|_| ()),
        }))
    }

    /// Creates or extends the tables, and says what has changed. Loading does this by itself.
    pub fn migrate(&self) -> Result<Vec<String>> {
        self.0.migrate()
    }

    /// Loads a batch, whole or not at all. There are several results only if the source has an `ldts` column.
    pub fn load(&self, source: &str, batch: &Batch) -> Result<Vec<Loaded>> {
        let mut all = Vec::new();
        self.0.load(source, batch, &mut |loaded| all.push(loaded)).map(|()| all)
    }

    /// Loads every batch that is not in the ledger yet, oldest first. One that fails holds back only its own source.
    pub fn run(&self) -> Result<Vec<Result<Loaded, Error>>> {
        let all = Mutex::new(Vec::new());
        self.0.run(&RunOptions::default(), &|event| match event {
            Event::Loaded(loaded) => lock(&all).push(Ok(loaded)),
            Event::Failed(error) => lock(&all).push(Err(error)),
            Event::Note(_) => {}
        })?;
        Ok(std::mem::take(&mut lock(&all)))
    }

    /// Takes back a source's newest load.
    pub fn undo(&self, load_id: i64) -> Result<()> {
        self.0.undo(LoadId(load_id)).map(drop)
    }

    /// A source's rows as they were at an instant, or as they are now.
    pub fn export(&self, source: &str, as_of: Option<Ldts>) -> Result<Rows> {
        let mut rows = Rows::default();
        audit::export::export(&self.0.store, source, as_of, &[], &mut rows).map(|()| rows)
    }

    /// Checks the vault, and returns the head of the ledger's chain. An error lists what is wrong.
    pub fn verify(&self) -> Result<String> {
        let mut findings = Rows::default();
        audit::verify::verify(&self.0.store, &self.0.workspace, None, &mut findings).map_err(|error| {
            let failed = findings.rows.iter().filter(|row| row[1].as_deref() != Some("ok"));
            let lines: String = failed
                .map(|row| {
                    format!("\n  {}: {}", row[0].as_deref().unwrap_or_default(), row[2].as_deref().unwrap_or_default())
                })
                .collect();
            Error::new(error.kind(), format!("{error}{lines}"))
        })
    }

    /// Runs SQL in one transaction, with the vault's schema first in the path. Returns the last result.
    pub fn sql(&self, statements: &str) -> Result<Rows> {
        let (Store { database, model, .. }, mut rows) = (&self.0.store, Rows::default());
        store::query::run(database, &model.schema, statements, &mut rows).map(|()| rows)
    }
}
