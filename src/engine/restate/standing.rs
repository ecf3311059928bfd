//! The batches that history is made of.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::Model;
use crate::engine::handle::Engine;
use crate::engine::history::StandingBatch;
use crate::error::Result;
use crate::journal::{Conversion, read_header};
use crate::ledger::{Action, Entry, JournalRef, Ledger, LoadId};
use crate::model::{Element, Ident};
use crate::rules::restatement::can_replay;
use crate::store::respelled_keys::{self, RespelledColumn};
use crate::store::{Txn, rows};

/// The loads that stand, as they will once a command has recorded its entry.
pub struct Standing<'a> {
    pub ledger: &'a Ledger,
    /// The command's own entry. It may bring a batch, take one back, or store some anew.
    pub pending: Option<&'a Entry>,
    /// The tables that the command gives a load to for the first time.
    pub newly_fed: HashSet<(LoadId, &'a Ident)>,
}

impl<'a> Standing<'a> {
    pub fn of(ledger: &'a Ledger, pending: Option<&'a Entry>) -> Self {
        Standing {
            ledger,
            pending,
            newly_fed: HashSet::new(),
        }
    }

    pub fn loads(&self) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let withdrawn = self.pending.and_then(|entry| entry.undoes);
        let arriving = self.pending.filter(|entry| entry.action == Action::Load);
        let recorded = self
            .ledger
            .standing()
            .filter(move |load| Some(load.load_id) != withdrawn);
        recorded.chain(arriving)
    }

    /// The journaled batches of these tables' sources, in the order of history.
    pub fn batches(
        &self,
        engine: &'a Engine,
        txn: &Txn,
        tables: &[&Element],
    ) -> Result<Vec<StandingBatch<'a>>> {
        self.batches_of(engine, txn, tables, self.loads())
    }

    /// The same for these loads, whether or not they stand.
    pub fn batches_of(
        &self,
        engine: &'a Engine,
        txn: &Txn,
        tables: &[&Element],
        loads: impl Iterator<Item = &'a Entry>,
    ) -> Result<Vec<StandingBatch<'a>>> {
        let loads = Vec::from_iter(loads);
        let sources = BTreeSet::from_iter(tables.iter().flat_map(|element| &element.sources));
        let pending_journals = self.pending.into_iter().flat_map(|entry| &entry.journal);
        let pending_journals: HashMap<_, _> = pending_journals
            .map(|journal| (journal.load_id, journal))
            .collect();

        let mut batches = Vec::new();
        for name in sources {
            let source = engine.model().source(name)?;
            let respelled_columns = respelled_columns(txn, source.first_name())?;

            for &load in loads.iter().filter(|load| load.source == **name) {
                // An erasure also rewrites the versions of a batch that a backfill has superseded.
                let recorded = self.ledger.journal(load.load_id);
                let newer = pending_journals.get(&load.load_id).copied();
                let newer = newer.filter(|newer| {
                    recorded.is_none_or(|recorded| newer.written_by >= recorded.written_by)
                });
                let Some(journal) = newer.or(recorded) else {
                    continue;
                };

                let has_had_it =
                    |element: &Element| self.ledger.has_fed(load.load_id, &element.table);
                let gets_it =
                    |element: &Element| self.newly_fed.contains(&(load.load_id, &element.table));
                let fed = engine.model().fed_by(source);
                let is_old = load.load_id
                    != self
                        .pending
                        .map_or(LoadId::default(), |entry| entry.load_id);
                batches.push(StandingBatch {
                    load,
                    journal,
                    tables: fed
                        .filter(|element| has_had_it(element) || gets_it(element))
                        .collect(),
                    is_new_to_a_table: is_old
                        && tables
                            .iter()
                            .any(|element| gets_it(element) && !has_had_it(element)),
                    respelled_columns: if load.has_todays_keys() || !is_old {
                        Vec::new()
                    } else {
                        respelled_columns.clone()
                    },
                });
            }
        }

        batches.sort_by_key(|batch| batch.load.place_in_history());
        Ok(batches)
    }

    /// The standing loads whose rows in a table come from no batch: those of format 1, and those of a
    /// source that no longer feeds it.
    pub fn given_loads(&self, element: &Element) -> HashSet<LoadId> {
        let is_given = |load: &&Entry| {
            self.ledger.has_fed(load.load_id, &element.table)
                && !can_replay(self.ledger, load, element)
        };
        self.loads()
            .filter(is_given)
            .map(|load| load.load_id)
            .collect()
    }

    /// The loads whose rows may stay in a hub or link, though no batch names their keys so early.
    ///
    /// Besides the given loads, those are undone ones whose keys a given load may need. A hub also keeps
    /// the keys that it has from a role which has since left the model.
    pub fn keeping_loads(&self, element: &Element) -> HashSet<LoadId> {
        let mut loads = self.given_loads(element);
        loads.extend(self.ledger.undone().map(|load| load.load_id));
        if element.is_hub() {
            loads.extend(self.loads().map(|load| load.load_id));
        }
        loads
    }

    /// The standing loads that have fed a table which the vault has and the model lacks.
    pub fn loads_of_left_out_tables(&self, model: &Model, txn: &Txn) -> Result<HashSet<LoadId>> {
        let ledger = self.ledger;
        let fed = BTreeSet::from_iter(ledger.standing().flat_map(|load| ledger.fed(load.load_id)));
        let mut loads = HashSet::new();

        for table in fed {
            if model.element_of_table(table).is_none() && rows::table_exists(txn, table)? {
                let standing = ledger.standing().map(|load| load.load_id);
                loads.extend(standing.filter(|&load| ledger.has_fed(load, table)));
            }
        }
        Ok(loads)
    }
}

/// How the journal of a load becomes lines of today's source. The load must have a journal.
pub fn conversion(engine: &Engine, txn: &Txn, ledger: &Ledger, load: &Entry) -> Result<Conversion> {
    let journal = ledger
        .journal(load.load_id)
        .expect("the caller has checked for a journal");
    conversion_of(engine, txn, load, journal)
}

/// The same for one version of a load's journal.
pub fn conversion_of(
    engine: &Engine,
    txn: &Txn,
    load: &Entry,
    journal: &JournalRef,
) -> Result<Conversion> {
    let model = engine.model();
    let description = read_header(txn, journal)?.description;
    let source = model.source(&load.source)?;

    let mut conversion = Conversion::new(model, source, journal, description)?;
    if !load.has_todays_keys() {
        conversion.respell(&respelled_columns(txn, source.first_name())?);
    }
    Ok(conversion)
}

fn respelled_columns(txn: &Txn, source: &Ident) -> Result<Vec<RespelledColumn>> {
    let recorded = respelled_keys::of_source(txn, source)?.into_iter();
    Ok(recorded.map(|record| record.column).collect())
}
