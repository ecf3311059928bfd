//! Loading batches, and taking them back.

use std::sync::Mutex;

use super::ledger::LedgerEntry;
use super::open::Vault;
use crate::engine::{self, Batch, Event, Loaded, RunOptions, SourceStatus};
use crate::error::{Error, Refusal, Result};
use crate::ledger::LoadId;
use crate::spill::lock;

/// Loading.
impl Vault {
    /// Loads a batch, whole or not at all.
    ///
    /// There are several results if the source has an `ldts` column, which splits the input into a batch for each
    /// load date. The batches of the derived sources that read its tables follow.
    pub fn load(&self, source: &str, batch: &Batch) -> Result<Vec<Loaded>> {
        let mut results = Vec::new();

        self.load_with(source, batch, |loaded| results.push(loaded))?;
        Ok(results)
    }

    /// As [`Vault::load`], but gives out each result at once. So the caller also learns of the
    /// batches that were committed before one that fails.
    pub fn load_with(
        &self,
        source: &str,
        batch: &Batch,
        mut on_loaded: impl FnMut(Loaded),
    ) -> Result<()> {
        engine::load(&self.engine, source, batch, &mut on_loaded)
    }

    /// Loads every batch that is not in the ledger yet, oldest first. One that fails holds back
    /// only its own source. It is an `Err` in the list, and so is each that it holds back, and each table that
    /// cannot be filled.
    pub fn run(&self) -> Result<Vec<Result<Loaded, Error>>> {
        let mut results = Vec::new();

        self.run_with(&RunOptions::default(), |event| match event {
            Event::Loaded(loaded) => results.push(Ok(loaded)),
            Event::Failed { error, .. } => results.push(Err(error)),
            Event::Held { message, .. } => results.push(Err(Refusal::Unanswerable(message).into())),
            Event::Note(_) | Event::Waiting { .. } | Event::Concern { .. } => {}
        })?;

        Ok(results)
    }

    /// As [`Vault::run`], but with options, and it gives out each event as it happens.
    ///
    /// A batch that fails is an [`Event::Failed`]. An error means that the run could not go on.
    pub fn run_with(&self, options: &RunOptions, on_event: impl FnMut(Event) + Send) -> Result<()> {
        // Sources load side by side, and the caller hears of one at a time.
        let on_event = Mutex::new(on_event);

        let hear = |event| lock(&on_event)(event);
        engine::run(&self.recalled()?, options, &hear)?;

        if !options.dry_run {
            match self.publish_last() {
                Ok(notes) => notes.into_iter().map(Event::Note).for_each(hear),
                Err(error) => hear(Event::Failed {
                    source: "publish".into(),
                    ldts: None,
                    error: error.at("the loads stand, but the lake is behind"),
                }),
            }
        }
        Ok(())
    }

    /// How each source is doing. Of the `options`, only the sources and the variables count.
    pub fn status(&self, options: &RunOptions) -> Result<Vec<SourceStatus>> {
        engine::status(&self.recalled()?, options)
    }

    /// Reads the old files of an element's sources into the journal, where it lacks them or some
    /// of their columns, and fills the element with the loads that it has missed. If some of those files
    /// cannot be read, it keeps what the others give, and fails.
    pub fn backfill(&self, element: &str, reason: Option<&str>) -> Result<Backfill> {
        let done = engine::backfill(&self.recalled()?, element, reason)?;

        let closed_changes = self.derive_all()?.closed_changes();
        let mut entry = done.entry.as_ref().map(LedgerEntry::standing);
        if let Some(entry) = &mut entry {
            entry.closed_changes.extend(closed_changes);
        }

        Ok(Backfill {
            entry,
            notes: done.notes,
        })
    }
}

/// What [`Vault::backfill`] has done.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Backfill {
    /// Its entry in the ledger, unless there was nothing to do.
    pub entry: Option<LedgerEntry>,
    /// What its reader should know, such as files that could not be read.
    pub notes: Vec<String>,
}

/// Undoing.
impl Vault {
    /// Takes back any load. The vault becomes what it would be without it.
    pub fn undo(&self, load_id: i64) -> Result<()> {
        self.undo_with(load_id, None)?;
        Ok(())
    }

    /// As [`Vault::undo`], with a reason for the ledger. Returns the undo's own entry, whose `closed_changes`
    /// have those of the derived sources too.
    pub fn undo_with(&self, load_id: i64, reason: Option<&str>) -> Result<LedgerEntry> {
        let undo = engine::undo(&self.recalled()?, LoadId(load_id), reason)?;

        let mut entry = LedgerEntry::standing(&undo);
        entry
            .closed_changes
            .extend(self.derive_all()?.closed_changes());
        Ok(entry)
    }

    /// The entry of a load that could be undone now, or else the reason why it cannot. It changes
    /// nothing, so it suits a question such as "are you sure?".
    pub fn undoable(&self, load_id: i64) -> Result<LedgerEntry> {
        let entry = engine::undoable(&self.recalled()?, LoadId(load_id))?;

        Ok(LedgerEntry::standing(&entry))
    }
}
