//! Opening a vault.

use std::sync::Arc;

use super::options::Options;
use crate::connect::Database;
use crate::engine::{Engine, Progress};
use crate::error::Result;
use crate::model::Model;
use crate::spill::Workspace;
use crate::store::schema::Store;

/// A model's vault in a database.
///
/// Its methods block. From async code, call them through `spawn_blocking`.
pub struct Vault {
    pub(super) engine: Engine,
}

impl Vault {
    /// Opens the vault. It connects when it is first used.
    ///
    /// `connection` is what psql takes: a URL or key-value pairs, completed by `PG*` variables and
    /// `.pgpass`.
    pub fn open(model: Model, connection: &str, options: Options) -> Result<Vault> {
        let store = Store::new(model, Database::new(connection)?, options.lock_timeout);
        let engine = Engine {
            store,
            workspace: Workspace::new(options.threads, options.memory),
            strategy: options.strategy,
            progress: Arc::new(|_| ()),
        };

        Ok(Vault { engine })
    }

    /// Has each load tell `listener` how far it is. It is called often, and from several threads.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Vault {
        self.engine.progress = Arc::new(listener);
        self
    }

    /// The engine for one command. Its model has the earlier names that the vault knows by now.
    pub(super) fn recalled(&self) -> Result<Engine> {
        self.engine.recalled()
    }

    /// The model that it was opened with.
    pub fn model(&self) -> &Model {
        &self.engine.store.model
    }
}
