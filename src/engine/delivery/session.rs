//! The transactions of one `load` or `run`, and what it has read of the ledger.

use std::collections::HashMap;
use std::sync::Mutex;

use super::variables::variables_by_input;
use crate::connect::is_interrupted;
use crate::engine::handle::Engine;
use crate::engine::migration::Migrated;
use crate::engine::{migration, record};
use crate::error::{Error, Result};
use crate::ledger::{Entry, Ledger};
use crate::model::{Ident, Source};
use crate::rules::erasure::without_values;
use crate::source::pattern::Variables;
use crate::source::server::Snapshots;
use crate::spill::lock;
use crate::store::{Access, Txn, erasure, ledger, locks, refusals};
use crate::value::Ldts;

pub struct Session<'a> {
    pub engine: &'a Engine,
    /// A dry run has one transaction, in which each batch sees those before it. It is never
    /// committed. Otherwise each batch has its own.
    dry_run: Option<Txn>,
    /// Each source's entries, as far back as they were needed. The ledger only grows, so each is read once.
    ledgers: Mutex<HashMap<Ident, Ledger>>,
    /// All of its queries on one server read one snapshot.
    pub snapshots: Snapshots<'a>,
    /// The server's clock before any of those snapshots began.
    pub began_at: Ldts,
}

/// How a transaction ends after its work.
pub enum Ending<'e> {
    Rollback,
    Commit,
    /// The commit of this new ledger entry.
    CommitEntry(&'e Entry),
}

impl<'a> Session<'a> {
    /// Brings the vault up to the model, and returns what the user should hear of that.
    pub fn begin(
        engine: &'a Engine,
        is_dry_run: bool,
        sources: impl IntoIterator<Item = &'a Source>,
    ) -> Result<(Self, Migrated)> {
        let (txn, migrated) = migration::begin_and_migrate(engine)?;
        let mut session = Session {
            engine,
            dry_run: None,
            ledgers: Mutex::default(),
            snapshots: engine.snapshots(),
            began_at: txn.clock()?,
        };

        if is_dry_run {
            // All locks are taken at once, so that they are taken in the usual order.
            let sources = sources.into_iter();
            locks::write(
                &txn,
                sources.flat_map(|source| engine.model().tables_fed_by(source)),
            )?;
            session.dry_run = Some(txn);
        } else if migrated.has_written {
            txn.commit()?;
        }

        Ok((session, migrated))
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run.is_some()
    }

    pub fn clock(&self) -> Result<Ldts> {
        self.look_at_control_tables(Txn::clock)
    }

    /// Shows the source's ledger as it is now, as far as batches from `since` on need it. It takes no
    /// lock, so the ledger may grow meanwhile. `read` may use the transaction only on control tables.
    pub fn with_ledger<T>(
        &self,
        source: &Source,
        since: Ldts,
        read: impl FnOnce(&Txn, &Ledger) -> Result<T>,
    ) -> Result<T> {
        self.look_at_control_tables(|txn| {
            self.with_ledger_in(txn, source, since, |ledger| read(txn, ledger))
        })
    }

    /// Does some work while no one else writes to the source's tables. `ending` says from the
    /// work's result how its transaction ends.
    pub fn locked<T>(
        &self,
        source: &Source,
        since: Ldts,
        work: impl FnOnce(&Txn, &Ledger) -> Result<T>,
        ending: impl for<'r> FnOnce(&'r T) -> Ending<'r>,
    ) -> Result<T> {
        let work = |txn: &Txn| self.with_ledger_in(txn, source, since, |ledger| work(txn, ledger));
        if let Some(txn) = &self.dry_run {
            return txn.isolated(|| work(txn));
        }

        let tables = self.engine.model().tables_fed_by(source);
        let txn = migration::begin(self.engine)?;
        locks::write(&txn, tables.iter().copied())?;

        let result = work(&txn)?;

        match ending(&result) {
            Ending::Rollback => {}
            Ending::Commit => txn.commit()?,
            Ending::CommitEntry(entry) => record::commit(self.engine, txn, entry, &tables)?,
        }
        Ok(result)
    }

    /// Writes something that is only nice to have, in a transaction of its own. A failure to do so
    /// must not hide what the caller has to say.
    pub fn keep_aside(&self, write: impl FnOnce(&Txn) -> Result<()>) {
        if !self.is_dry_run()
            && let Ok(Some(txn)) = self.engine.store.open(Access::Write)
        {
            let _ = write(&txn).and_then(|()| txn.commit());
        }
    }

    /// Records why a batch has failed, for `status` and `loads --refused`.
    pub fn record_failure(
        &self,
        source: &Source,
        variables: &Variables,
        ldts: Option<Ldts>,
        inputs: &str,
        error: &Error,
    ) {
        if !is_interrupted() {
            self.keep_aside(|txn| {
                let mut reason = error.to_string();

                // A message may quote any part of a file, and does not say whose values those are.
                let erased = erasure::keys_for(txn, source)?;
                if source.persons.iter().any(|person| erased.concerns(person)) {
                    reason = Vec::from_iter(reason.split('\n').map(without_values)).join("\n");
                }

                let variables = variables_by_input(source, variables);
                refusals::record(txn, &source.name, ldts, inputs, &reason, &variables)
            });
        }
    }

    /// Reads without a lock, so what it has read may change at once.
    pub fn look<T>(&self, read: impl FnOnce(&Txn) -> Result<T>) -> Result<T> {
        match &self.dry_run {
            Some(txn) => read(txn),
            None => read(&migration::begin(self.engine)?),
        }
    }

    /// Like `look`, but with no check that the vault still fits the model. That check covers every
    /// table, and the control tables are the same in all models.
    fn look_at_control_tables<T>(&self, read: impl FnOnce(&Txn) -> Result<T>) -> Result<T> {
        if !self.is_dry_run()
            && let Some(txn) = self.engine.store.open(Access::Write)?
        {
            return read(&txn);
        }

        self.look(read)
    }

    fn with_ledger_in<T>(
        &self,
        txn: &Txn,
        source: &Source,
        since: Ldts,
        read: impl FnOnce(&Ledger) -> Result<T>,
    ) -> Result<T> {
        // It is taken out while in use, so that other sources' threads need not wait.
        let known = lock(&self.ledgers).remove(&source.name);
        let model = self.engine.model();

        let reaches_back = |known: &Ledger| {
            let excerpt = known.excerpt.as_ref();
            excerpt.is_none_or(|excerpt| excerpt.from < since)
        };
        let known = match known {
            Some(mut known) if reaches_back(&known) => {
                ledger::catch_up(txn, model, source, &mut known)?;
                known
            }
            _ => ledger::of_source(txn, model, source, since)?,
        };

        let result = read(&known);

        lock(&self.ledgers).insert(source.name.clone(), known);
        result
    }
}
