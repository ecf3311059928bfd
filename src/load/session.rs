//! The transactions of one `load` or `run`, and what it has read of the ledger.

use std::collections::HashMap;
use std::sync::Mutex;

use super::Loader;
use crate::error::Result;
use crate::ledger::{Entry, Ledger};
use crate::model::Source;
use crate::spill::lock;
use crate::store::{Txn, ledger, locks};
use crate::value::Ldts;

pub struct Session<'a> {
    pub loader: &'a Loader,
    /// A dry run's one transaction, in which each batch sees those before it. It is never committed.
    rehearsal: Option<Txn>,
    /// Each source's entries. The ledger only grows, so each is read once.
    ledgers: Mutex<HashMap<String, Ledger>>,
}

/// What the work in a transaction leaves to be done.
pub enum Ending<'e> {
    Nothing,
    Commit,
    /// The commit of this new ledger entry.
    CommitEntry(&'e Entry),
}

impl<'a> Session<'a> {
    pub fn new(loader: &'a Loader) -> Self {
        Session { loader, rehearsal: None, ledgers: Mutex::default() }
    }

    pub fn rehearsal(loader: &'a Loader, sources: impl IntoIterator<Item = &'a Source>) -> Result<Self> {
        let txn = loader.migrated(true)?;

        // Taking all locks at once keeps their order.
        locks::write(&txn, sources.into_iter().flat_map(|source| loader.tables_of(source)))?;

        Ok(Session { rehearsal: Some(txn), ..Session::new(loader) })
    }

    pub fn is_rehearsal(&self) -> bool {
        self.rehearsal.is_some()
    }

    pub fn clock(&self) -> Result<Ldts> {
        self.look(Txn::clock)
    }

    /// Shows the source's ledger as it is now. No lock keeps it so.
    pub fn with_ledger<T>(&self, source: &Source, read: impl FnOnce(&Ledger) -> Result<T>) -> Result<T> {
        self.look(|txn| self.with_ledger_in(txn, source, read))
    }

    /// Does some work while no one else writes to the source's tables, and ends its transaction.
    pub fn locked<T>(
        &self,
        source: &Source,
        work: impl FnOnce(&Txn, &Ledger) -> Result<T>,
        ending: impl for<'r> FnOnce(&'r T) -> Ending<'r>,
    ) -> Result<T> {
        let work = |txn: &Txn| self.with_ledger_in(txn, source, |ledger| work(txn, ledger));
        if let Some(txn) = &self.rehearsal {
            return txn.isolated(|| work(txn));
        }

        let tables = self.loader.tables_of(source);
        let txn = self.loader.migrated(false)?;
        locks::write(&txn, tables.iter().copied())?;

        let result = work(&txn)?;

        match ending(&result) {
            Ending::Nothing => {}
            Ending::Commit => txn.commit()?,
            Ending::CommitEntry(entry) => self.loader.commit(txn, entry, &tables)?,
        }
        Ok(result)
    }

    fn look<T>(&self, read: impl FnOnce(&Txn) -> Result<T>) -> Result<T> {
        match &self.rehearsal {
            Some(txn) => read(txn),
            None => read(&self.loader.migrated(false)?),
        }
    }

    fn with_ledger_in<T>(&self, txn: &Txn, source: &Source, read: impl FnOnce(&Ledger) -> Result<T>) -> Result<T> {
        let mut known = lock(&self.ledgers).remove(&*source.name).unwrap_or_default();
        ledger::catch_up(txn, &source.name, &mut known)?;

        let result = read(&known);

        lock(&self.ledgers).insert(source.name.to_string(), known);
        result
    }
}
