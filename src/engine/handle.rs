//! What every command works with.

use std::sync::Arc;

use crate::model::Model;
use crate::source::server::Snapshots;
use crate::spill::Workspace;
use crate::store::schema::Store;

pub struct Engine {
    pub store: Store,
    pub workspace: Workspace,
    pub strategy: Strategy,
    pub progress: Arc<dyn Fn(Progress) + Send + Sync>,
}

impl Engine {
    pub fn model(&self) -> &Model {
        &self.store.model
    }

    /// The same vault, by another model.
    pub fn with_model(&self, model: Model) -> Engine {
        Engine {
            store: Store {
                model,
                database: self.store.database.clone(),
                lock_timeout: self.store.lock_timeout,
            },
            workspace: Workspace::new(self.workspace.threads, self.workspace.memory),
            strategy: self.strategy,
            progress: self.progress.clone(),
        }
    }

    /// For some queries that are to see one state of each source database.
    pub fn snapshots(&self) -> Snapshots<'_> {
        Snapshots::new(Some(&self.store.database), self.store.lock_timeout)
    }
}

/// How the stored rows of a batch's keys are found. All give the same vault.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// By the sizes of batch and table.
    #[default]
    Auto,
    /// By index.
    Lookup,
    /// By reading the whole table.
    Scan,
}

/// What a load is doing.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// It reads a batch's files.
    Reading {
        /// The source's name.
        source: &'a str,
        /// The bytes that it has read.
        done: u64,
        /// The bytes of all files.
        total: u64,
    },
    /// It compares and writes a table.
    Writing {
        /// The table's name.
        table: &'a str,
    },
}
