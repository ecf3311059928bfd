//! Everything that changes a vault: loading, migrating, backfilling and undoing. It joins stage, rules and store.

mod backfill;
mod batch;
pub mod compare;
pub mod derived;
mod feed;
mod fetch;
mod intake;
mod migrate;
mod pass;
mod pattern;
mod pending;
mod queries;
mod record;
mod route;
mod run;
mod session;
mod single;
mod undo;
mod write;

use std::collections::BTreeMap;

pub use batch::Batch;
pub use pass::Pass;
pub use pattern::Variables;
pub use route::Route;
pub use run::{Event, RunOptions};

use crate::spill::Workspace;
use crate::store::schema::Store;
use crate::value::Ldts;

/// How held rows are found. All give the same vault.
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

/// What a load is at.
pub enum Progress<'a> {
    Reading { source: &'a str, done: u64, total: u64 },
    Writing { table: &'a str },
}

pub struct Loader {
    pub store: Store,
    pub workspace: Workspace,
    pub strategy: Strategy,
    pub progress: Box<dyn Fn(Progress) + Send + Sync>,
}

/// What became of a batch that was not refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// It is in the vault now.
    Loaded,
    /// It was in the vault before, and nothing has changed.
    AlreadyLoaded,
    /// It could be loaded, and was rolled back as asked.
    DryRun,
    /// It was undone, so `run` leaves it alone.
    Undone,
}

/// The summary of a batch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Loaded {
    /// What became of it.
    pub status: Status,
    /// The number of its entry in the ledger.
    pub load_id: i64,
    /// Its source.
    pub source: String,
    /// Its load date.
    pub ldts: Ldts,
    /// The rows that it had.
    pub rows_read: u64,
    /// Those of them that went to the table `quarantine`.
    pub rows_quarantined: u64,
    /// The rows written to each table that it feeds.
    pub written: BTreeMap<String, i64>,
    /// What its reader should know, such as columns that the model does not name.
    pub notes: Vec<String>,
}

impl Loaded {
    /// Whether it was done, but someone should look at it: every row of it was quarantined.
    pub fn needs_attention(&self) -> bool {
        let is_new = matches!(self.status, Status::Loaded | Status::DryRun);

        is_new && self.rows_quarantined > 0 && self.rows_quarantined == self.rows_read
    }
}
