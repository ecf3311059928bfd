//! Reading the ledger and the refusals.

use std::collections::BTreeMap;
use std::time::Duration;

use super::open::Vault;
use crate::error::Result;
use crate::ledger::{Action, Entry, InputRecord, Ledger};
use crate::store::{self, Access};
use crate::value::Ldts;

/// Which records [`Vault::loads`] and [`Vault::refusals`] give.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Loads {
    source: Option<String>,
}

impl Loads {
    /// Those of all sources.
    pub fn all() -> Loads {
        Loads::default()
    }

    /// Those of one source. It may have left the model since.
    pub fn of(source: &str) -> Loads {
        Loads {
            source: Some(source.into()),
        }
    }

    fn includes(&self, source: &str) -> bool {
        self.source.as_ref().is_none_or(|asked| asked == source)
    }
}

/// The ledger's record of a load, an undo, a backfill or a rebuild.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LedgerEntry {
    /// Its number. The rows that a load wrote carry it.
    pub load_id: i64,
    /// What it did, and whether that still stands.
    pub status: EntryStatus,
    /// The name of its source.
    pub source: String,
    /// Its load date.
    pub ldts: Ldts,
    /// What it read: a file's path, `-` for rows from no file, or the input's name for a query.
    pub inputs: Vec<String>,
    /// A digest of the rows that it read, in any order.
    pub content: String,
    /// The rows that its batch had.
    pub rows_read: u64,
    /// Those of them that the model's rules left out.
    pub rows_skipped: u64,
    /// Those of them that went to the table `quarantine`.
    pub rows_quarantined: u64,
    /// The rows written to each table. Rows that an undo removed count as negative.
    pub written: BTreeMap<String, i64>,
    /// When it began.
    pub started_at: Ldts,
    /// How long it took, to the millisecond.
    pub duration: Duration,
    /// The hash that chains it to the entry before it.
    pub chain: String,
    /// The load that it has replaced.
    pub replaces: Option<i64>,
    /// Who ran it: the system's user and the database's role, as in `ann as loader`.
    pub run_by: Option<String>,
    /// Why, if they said.
    pub reason: Option<String>,
    /// The tables whose past it has changed, in words.
    pub restated: Option<String>,
    /// The conditions that its batch was held to, and met.
    pub checks: Vec<String>,
    /// What it has changed in periods that were closed, in words.
    pub closed_changes: Vec<String>,
}

/// What a [`LedgerEntry`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EntryStatus {
    /// It loaded a batch, which is in the vault.
    Loaded,
    /// It gave a table the history that it had elsewhere.
    Imported,
    /// It loaded a batch, which was taken back later.
    Undone,
    /// It loaded a batch, whose place another has taken.
    Replaced,
    /// It took back the load with this number.
    UndoOf(i64),
    /// It filled an element that was added to the model later.
    Backfill,
    /// It wrote tables of the raw vault anew from the journal.
    Rebuild,
    /// It closed a period.
    Close,
    /// It has erased some people's values.
    Erasure,
    /// It has ended an erasure.
    Lift,
    /// It was a load, and a later one stands for it since a purge.
    Purged,
    /// It has purged the history before some date.
    Purge,
    /// It has dropped a table.
    Drop,
    /// It has deleted the superseded batches of a derived source, after an erasure or a purge.
    Forgetting,
}

/// As `rawvault loads` shows it.
impl std::fmt::Display for EntryStatus {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            EntryStatus::Loaded => f.write_str("loaded"),
            EntryStatus::Imported => f.write_str("imported"),
            EntryStatus::Undone => f.write_str("undone"),
            EntryStatus::UndoOf(load_id) => write!(f, "undo of {load_id}"),
            EntryStatus::Replaced => f.write_str("replaced"),
            EntryStatus::Rebuild => f.write_str("rebuild"),
            EntryStatus::Close => f.write_str("close"),
            EntryStatus::Erasure => f.write_str("erasure"),
            EntryStatus::Lift => f.write_str("erasure lifted"),
            EntryStatus::Purged => f.write_str("purged"),
            EntryStatus::Purge => f.write_str("purge"),
            EntryStatus::Drop => f.write_str("drop"),
            EntryStatus::Forgetting => f.write_str("forgetting"),
            EntryStatus::Backfill => f.write_str("backfill"),
        }
    }
}

/// A batch that was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefusedBatch {
    /// When that was.
    pub refused_at: Ldts,
    /// The name of its source.
    pub source: String,
    /// Its load date, if that was known by then.
    pub ldts: Option<Ldts>,
    /// Its files, in words.
    pub inputs: String,
    /// The message that it was refused with.
    pub reason: String,
}

impl LedgerEntry {
    /// The rows written to all tables.
    pub fn rows_written(&self) -> i64 {
        self.written.values().sum()
    }

    /// Of an entry that has not been undone.
    pub(super) fn standing(entry: &Entry) -> LedgerEntry {
        let undone = entry.undoes.map(|load| load.0);
        let is_lift = entry
            .erasure
            .as_ref()
            .is_some_and(|erasure| erasure.is_lifted);
        let status = match (entry.action, undone) {
            (Action::Load, _) if entry.imported.is_some() => EntryStatus::Imported,
            (Action::Load, _) => EntryStatus::Loaded,
            (_, Some(load)) => EntryStatus::UndoOf(load),
            (Action::Rebuild, None) => EntryStatus::Rebuild,
            (Action::Purge, None) => EntryStatus::Purge,
            (Action::Drop, None) => EntryStatus::Drop,
            (Action::Forget, None) => EntryStatus::Forgetting,
            (Action::Close, None) => EntryStatus::Close,
            (Action::Erase, None) if is_lift => EntryStatus::Lift,
            (Action::Erase, None) => EntryStatus::Erasure,
            (Action::Backfill | Action::Undo, None) => EntryStatus::Backfill,
        };

        LedgerEntry {
            load_id: entry.load_id.0,
            status,
            source: entry.source.clone(),
            ldts: entry.ldts,
            inputs: entry.inputs.iter().map(input_name).collect(),
            content: entry.content.clone(),
            rows_read: entry.rows_read,
            rows_skipped: entry.rows_skipped,
            rows_quarantined: entry.rows_quarantined,
            written: entry.written.clone(),
            started_at: entry.started_at,
            duration: Duration::from_millis(entry.duration_ms),
            chain: entry.chain.clone(),
            replaces: undone.filter(|_| entry.action == Action::Load),
            run_by: entry.run_by.clone(),
            reason: entry.reason.clone(),
            restated: entry.describe_restated(),
            checks: entry.checks.clone(),
            closed_changes: entry.describe_closed_changes(),
        }
    }
}

fn input_name(input: &InputRecord) -> String {
    match &input.file {
        Some(path) => path.clone(),
        // Bytes with no path came through standard input.
        None if input.sha256.is_some() => "-".into(),
        None => input.input.clone(),
    }
}

/// The ledger. A database that has no vault yet has no records.
impl Vault {
    /// The ledger's entries, in the order of their commits.
    pub fn loads(&self, question: &Loads) -> Result<Vec<LedgerEntry>> {
        let engine = self.recalled()?;
        let ledger = match engine.store.open(Access::Read)? {
            Some(txn) => store::ledger::all(&txn, engine.model())?,
            None => Ledger::default(),
        };
        self.check_source(question, &ledger)?;

        let mut entries = Vec::new();
        for entry in &ledger.entries {
            if !question.includes(&entry.source) {
                continue;
            }

            let mut listed = LedgerEntry::standing(entry);
            if ledger.is_replaced(entry) {
                listed.status = EntryStatus::Replaced;
            } else if ledger.undone_by(entry).is_some() {
                listed.status = EntryStatus::Undone;
            } else if entry.action == Action::Load && ledger.is_purged(entry) {
                listed.status = EntryStatus::Purged;
            }
            entries.push(listed);
        }

        Ok(entries)
    }

    /// The batches that were refused, oldest first.
    pub fn refusals(&self, question: &Loads) -> Result<Vec<RefusedBatch>> {
        let engine = self.recalled()?;
        let Some(txn) = engine.store.open(Access::Read)? else {
            self.check_source(question, &Ledger::default())?;
            return Ok(Vec::new());
        };
        self.check_source(question, &store::ledger::all(&txn, engine.model())?)?;

        let mut batches = Vec::new();
        for refused in store::refusals::all(&txn, engine.model())? {
            if question.includes(&refused.source) {
                batches.push(RefusedBatch {
                    refused_at: refused.refused_at,
                    source: refused.source,
                    ldts: refused.ldts,
                    inputs: refused.inputs,
                    reason: refused.reason,
                });
            }
        }

        Ok(batches)
    }

    /// A name that neither the ledger nor the model has is a slip, and not a source with no loads.
    fn check_source(&self, question: &Loads, ledger: &Ledger) -> Result<()> {
        if let Some(source) = &question.source
            && ledger.entries.iter().all(|entry| entry.source != *source)
        {
            self.model().source(source)?;
        }

        Ok(())
    }
}
