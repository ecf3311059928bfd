//! The batches that history is made of.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::given;
use crate::Model;
use crate::engine::handle::Engine;
use crate::engine::history::{StandingBatch, WantedTable};
use crate::error::Result;
use crate::journal::given::{Given, GivenBatch, name_of_stream};
use crate::journal::{Conversion, read_header};
use crate::ledger::{Action, Entry, JournalRef, Ledger, LoadId};
use crate::model::{Element, Ident};
use crate::rules::restatement::Affected;
use crate::spill::Partitions;
use crate::store::respelled_keys::{self, RespelledColumn};
use crate::store::{Txn, rows, schema};
use crate::value::packing::put_serialized;

/// The loads that stand, as they will once a command has recorded its entry.
pub struct Standing<'a> {
    pub ledger: &'a Ledger,
    /// The command's own entry. It may bring a batch, take one back, or store some anew.
    pub pending: Option<&'a Entry>,
    /// The tables that the command gives a load to.
    pub newly_fed: HashSet<(LoadId, &'a Ident)>,
    /// The tables that keep only their loads in `newly_fed`.
    pub rebuilt: HashSet<&'a Ident>,
}

/// What history needs besides the journal's batches.
pub struct GivenHistory<'a> {
    pub tables: Vec<WantedTable<'a>>,
    pub positions: Partitions<'a>,
}

impl<'a> Standing<'a> {
    pub fn of(ledger: &'a Ledger, pending: Option<&'a Entry>) -> Self {
        Standing {
            ledger,
            pending,
            newly_fed: HashSet::new(),
            rebuilt: HashSet::new(),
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

    /// Marks a table as rebuilt from just these loads.
    pub fn rebuild(&mut self, element: &'a Element, loads: &[&Entry]) {
        self.rebuilt.insert(&element.table);
        self.newly_fed
            .extend(loads.iter().map(|load| (load.load_id, &element.table)));
    }

    pub fn feeds(&self, load: &Entry, element: &Element) -> bool {
        let has_fed = self.ledger.has_fed(load.load_id, &element.table)
            && !self.rebuilt.contains(&element.table);
        has_fed || self.newly_fed.contains(&(load.load_id, &element.table))
    }

    /// The batches of each source that feeds or has fed these tables, in the order of history.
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
        let model = engine.model();
        let loads = Vec::from_iter(loads);

        let mut respelled = BTreeMap::new();
        for source in self.sources_of(tables) {
            let columns = respelled_columns(txn, model.source_of_load(&source).first_name())?;
            respelled.insert(source, columns);
        }

        let pending_journals = self.pending.into_iter().flat_map(|entry| &entry.journal);
        let pending_journals: HashMap<_, _> = pending_journals
            .map(|journal| (journal.load_id, journal))
            .collect();

        let mut batches = Vec::new();
        for load in loads {
            // An erasure also rewrites the versions of a batch that a backfill has superseded.
            let versions = self
                .ledger
                .journal(load.load_id)
                .into_iter()
                .chain(pending_journals.get(&load.load_id).copied());
            let journal = versions.max_by_key(|journal| journal.written_by);
            let (Some(journal), Some(respelled_columns)) = (journal, respelled.get(&load.source))
            else {
                continue;
            };

            let is_old = self.ledger.load(load.load_id).is_some();
            let is_new_to = |element: &&Element| {
                self.feeds(load, element) && !self.ledger.has_fed(load.load_id, &element.table)
            };
            let elements = model.elements.iter().map(AsRef::as_ref);

            batches.push(StandingBatch {
                load,
                journal,
                tables: elements
                    .filter(|element| self.feeds(load, element))
                    .collect(),
                is_new_to_a_table: is_old && tables.iter().any(is_new_to),
                respelled_columns: if is_old && !load.has_todays_keys() {
                    respelled_columns.clone()
                } else {
                    Vec::new()
                },
            });
        }

        batches.sort_by_key(|batch| batch.load.place_in_history());
        Ok(batches)
    }

    /// The names of the sources that feed or have fed these tables.
    pub fn sources_of(&self, tables: &[&Element]) -> BTreeSet<String> {
        let mut sources = BTreeSet::from_iter(
            tables
                .iter()
                .flat_map(|element| &element.sources)
                .map(Ident::to_string),
        );

        for load in self.loads() {
            if !sources.contains(&load.source)
                && tables.iter().any(|element| self.feeds(load, element))
            {
                sources.insert(load.source.clone());
            }
        }
        sources
    }

    /// The given rows and positions of some groups in some tables, and the given positions of these streams.
    pub fn given_history(
        &self,
        engine: &'a Engine,
        txn: &Txn,
        tables: impl Iterator<Item = (&'a Element, Affected)>,
        streams: &BTreeMap<String, Affected>,
    ) -> Result<GivenHistory<'a>> {
        let positions = Partitions::for_few_records(&engine.workspace);
        let mut writer = positions.writer();

        let mut wanted = Vec::new();
        let mut sources = BTreeSet::from_iter(streams.keys().cloned());
        for (element, groups) in tables {
            let loads = self.given_loads(element);
            let given = given::read(
                engine,
                txn,
                self.ledger,
                element,
                &groups,
                &loads,
                &mut writer,
            )?;

            sources.append(&mut self.sources_of(&[element]));
            let import = loads
                .iter()
                .find(|load| load.is_import_into(&element.table));
            wanted.push(WantedTable {
                import: import.map(|load| load.load_id),
                given: Some(given),
                ..WantedTable::new(element, groups)
            });
        }

        for source in sources {
            let stream = name_of_stream(&engine.model().source_of_load(&source));
            if let Some(batch) = GivenBatch::find(txn, &stream)? {
                batch.read(txn, &engine.workspace, None, |given| match given {
                    Given::Position(key, row) => writer.push(&key, |out| put_serialized(&row, out)),
                    Given::Row(..) => Ok(()),
                })?;
            }
        }

        writer.finish()?;
        Ok(GivenHistory {
            tables: wanted,
            positions,
        })
    }

    /// The loads whose given rows count in a table. Those of format 1 do not once a backfill has read their files.
    pub fn given_loads(&self, element: &Element) -> Vec<&'a Entry> {
        let is_recorded = |load: &Entry| self.ledger.load(load.load_id).is_some();
        let counts = |load: &&Entry| {
            is_recorded(load) && self.ledger.has_given_rows(load) && self.feeds(load, element)
        };

        self.loads().filter(counts).collect()
    }

    /// The loads whose rows may stay in a hub or link, though history does not give their keys so early.
    pub fn keeping_loads(
        &self,
        model: &Model,
        txn: &Txn,
        element: &Element,
    ) -> Result<HashSet<LoadId>> {
        let mut loads = HashSet::new();
        if !element.stores_only_keys() {
            return Ok(loads);
        }

        // A given load may need the keys of an undone one.
        if !self.given_loads(element).is_empty() || !self.rebuilt.contains(&element.table) {
            let undone = self
                .ledger
                .undone()
                .filter(|load| !self.ledger.is_before_purge(load));
            loads.extend(undone.map(|load| load.load_id));
        }

        // A table that has left the model must find its keys when it is back.
        loads.extend(self.loads_of_left_out_tables(model, txn)?);

        if element.is_hub() && !self.rebuilt.contains(&element.table) {
            let until = schema::keeps_keys_until(txn, &element.table)?;
            loads.extend(
                self.ledger
                    .standing()
                    .filter(|load| load.position <= until)
                    .map(|load| load.load_id),
            );
        }
        Ok(loads)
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

/// How the journal of a load becomes lines of today's source. The load must not be given.
pub fn conversion(engine: &Engine, txn: &Txn, ledger: &Ledger, load: &Entry) -> Result<Conversion> {
    let journal = ledger
        .journal(load.load_id)
        .expect("the caller has checked for a journal");
    conversion_of(engine.model(), txn, load, journal)
}

/// The same for one version of a load's journal.
pub fn conversion_of(
    model: &Model,
    txn: &Txn,
    load: &Entry,
    journal: &JournalRef,
) -> Result<Conversion> {
    let description = read_header(txn, journal)?.description;
    let source = model.source_of_load(&load.source);
    let mut conversion = Conversion::new(model, &source, journal, description)?;
    if !load.has_todays_keys() {
        conversion.respell(&respelled_columns(txn, source.first_name())?);
    }
    Ok(conversion)
}

fn respelled_columns(txn: &Txn, source: &Ident) -> Result<Vec<RespelledColumn>> {
    let recorded = respelled_keys::of_source(txn, source)?.into_iter();
    Ok(recorded.map(|record| record.column).collect())
}
