//! What every command works with.

use std::sync::Arc;

use crate::error::Result;
use crate::model::{Model, Source};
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

    /// The same vault, with all that it remembers of the model's names.
    pub fn recalled(&self) -> Result<Engine> {
        Ok(self.with_model(self.store.recalled_model()?))
    }

    /// What a reader of this source's files tells how far it is.
    pub fn reading_progress<'a>(&'a self, source: &'a Source) -> impl Fn(u64, u64) + Sync {
        |done, total| {
            (self.progress)(Progress::Reading {
                source: &source.name,
                done,
                total,
            })
        }
    }

    /// The same vault, by another model.
    pub fn with_model(&self, model: Model) -> Engine {
        Engine {
            store: Store::new(model, self.store.database.clone(), self.store.lock_timeout),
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
