//! What a caller hears of its batches.

use std::collections::BTreeMap;

use crate::error::Error;
use crate::ledger::{Entry, Ledger, Restated};
use crate::value::Ldts;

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
    /// What it has changed in periods that were closed, in words.
    pub closed_changes: Vec<String>,
    /// The tables that old batches contradict, so that they could not be filled, each with the reason.
    pub unfilled: Vec<String>,
    /// What its reader should know, such as columns that the model does not name.
    pub notes: Vec<String>,
    /// It was a batch of a derived source, which has just taken it back. Its status is then [`Status::Undone`].
    pub is_withdrawn: bool,
    /// It is the entry by which a derived source has deleted its old rows.
    pub(crate) is_forgetting: bool,
    /// For each table whose past it has changed, the rows that it has removed and added.
    pub(crate) restated: BTreeMap<String, (u64, u64)>,
}

/// What a run has to say, as it happens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A batch was loaded or skipped.
    Loaded(Loaded),
    /// Something that stops nothing.
    Note(String),
    /// A batch is not complete yet, and is left for a later run.
    Waiting {
        /// Its source.
        source: String,
        /// Its load date, unless the clock gives that.
        ldts: Option<Ldts>,
        /// What it waits for.
        message: String,
    },
    /// A batch was not tried, because one before it has failed.
    Held {
        /// Its source.
        source: String,
        /// Its load date, unless the clock gives that.
        ldts: Option<Ldts>,
        /// Which files those are.
        message: String,
    },
    /// A batch or a source has failed. The other sources go on.
    Failed {
        /// The source.
        source: String,
        /// The batch's load date, if that is known.
        ldts: Option<Ldts>,
        /// Why.
        error: Error,
    },
    /// A source has skipped a date, or is overdue.
    Concern {
        /// The source.
        source: String,
        /// In words.
        message: String,
    },
}

impl Loaded {
    pub(crate) fn new(status: Status, entry: &Entry, notes: Vec<String>) -> Loaded {
        let counts =
            |restated: &Restated| (restated.table.clone(), (restated.removed, restated.added));

        Loaded {
            restated: entry.restated.iter().map(counts).collect(),
            is_withdrawn: false,
            is_forgetting: false,
            status,
            load_id: entry.load_id.0,
            source: entry.source.clone(),
            ldts: entry.ldts,
            rows_read: entry.rows_read,
            rows_quarantined: entry.rows_quarantined,
            written: entry.written.clone(),
            closed_changes: entry.describe_closed_changes(),
            unfilled: Vec::new(),
            notes,
        }
    }

    /// Of a batch that was skipped, because it repeats this load.
    pub(crate) fn repeating(load: &Entry, ledger: &Ledger) -> Loaded {
        let status = match ledger.undone_by(load) {
            Some(_) if !ledger.is_replaced(load) => Status::Undone,
            _ => Status::AlreadyLoaded,
        };

        let mut loaded = Loaded::new(status, load, Vec::new());
        for rows in loaded.written.values_mut() {
            *rows = 0;
        }
        loaded.closed_changes.clear();
        loaded
    }

    /// Whether it was done, but someone should look at it: it has changed a closed period, every
    /// row of it was quarantined, or a table could not be filled.
    pub fn needs_attention(&self) -> bool {
        self.is_all_quarantined() || !self.closed_changes.is_empty() || !self.unfilled.is_empty()
    }

    /// Whether it was loaded, and not one of its rows was good.
    pub fn is_all_quarantined(&self) -> bool {
        let is_new = matches!(self.status, Status::Loaded | Status::DryRun);

        is_new && self.rows_quarantined > 0 && self.rows_quarantined == self.rows_read
    }
}
