//! What the entries amount to together: which loads stand, and which tables each has fed.

use std::collections::{BTreeMap, HashMap};

use super::closing::Closing;
use super::digest::Digest;
use super::entry::{Action, Entry, JournalRef, Retry};
use super::habits::Habits;
use super::id::LoadId;
use super::input_record::InputRecord;
use crate::hash::Tally;
use crate::model::Element;
use crate::value::Ldts;

/// The entries of a whole vault or of one source, in the order of the chain.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    pub retries: Vec<Retry>,
    /// For each load that was undone, the entry that did it.
    undone: HashMap<LoadId, LoadId>,
    /// The journal's batches as they are now, by their load and by the entry that first wrote them.
    journals: BTreeMap<(LoadId, LoadId), JournalRef>,
    /// What each table should hold of each load that fed it.
    pub expected: BTreeMap<LoadId, BTreeMap<String, Tally>>,
}

/// What became of one delivery: it is a load, or a retry of one.
#[derive(Clone, Copy, Debug)]
pub struct Settlement<'a> {
    pub load: &'a Entry,
    pub inputs: &'a [InputRecord],
    pub is_undone: bool,
}

impl Settlement<'_> {
    pub fn is_from_elsewhere(&self) -> bool {
        self.inputs.iter().any(|input| input.elsewhere)
    }
}

impl Ledger {
    pub fn new(entries: Vec<Entry>) -> Self {
        let mut ledger = Ledger::default();
        ledger.extend(entries, Vec::new());
        ledger
    }

    /// Adds what was recorded after all that it has.
    pub fn extend(&mut self, entries: Vec<Entry>, retries: Vec<Retry>) {
        for entry in &entries {
            if let Some(load) = entry.undoes {
                self.undone.insert(load, entry.load_id);
            }

            for journal in &entry.journal {
                self.journals
                    .insert((journal.load_id, journal.written_by), journal.clone());
            }

            for digest in &entry.digests {
                if digest.is_of_emptying() {
                    for tables in self.expected.values_mut() {
                        tables.remove(&digest.table);
                    }
                    continue;
                }

                let tables = self.expected.entry(digest.load_id).or_default();
                *tables.entry(digest.table.clone()).or_default() += digest.tally;
            }
        }

        self.entries.extend(entries);
        self.retries.extend(retries);
    }

    /// The ledger as it was right after this entry.
    pub fn up_to(&self, entry: LoadId) -> Option<Ledger> {
        let last = self.entries.iter().position(|own| own.load_id == entry)?;

        let mut then = Ledger::new(self.entries[..=last].to_vec());

        // What an erasure has rewritten exists only in its new form.
        for (place, journal) in &mut then.journals {
            journal.clone_from(&self.journals[place]);
        }
        Some(then)
    }

    /// A load of format 1 has none, unless a backfill has read its files.
    pub fn journal(&self, load: LoadId) -> Option<&JournalRef> {
        let mut of_load = self.journals.range((load, load)..=(load, LoadId(i64::MAX)));

        of_load.next_back().map(|(_, newest)| newest)
    }

    /// Every batch in the journal, each after its base.
    pub fn all_journals(&self) -> Vec<&JournalRef> {
        let first_written = self
            .entries
            .iter()
            .filter(|entry| entry.action != Action::Erase)
            .flat_map(|entry| &entry.journal);

        first_written
            .map(|own| &self.journals[&(own.load_id, own.written_by)])
            .collect()
    }

    /// The entries that loaded a batch, whether or not they stand.
    pub fn loads(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        let entries = self.entries.iter();

        entries.filter(|entry| entry.action == Action::Load)
    }

    pub fn load(&self, load_id: LoadId) -> Option<&Entry> {
        self.loads().rfind(|load| load.load_id == load_id)
    }

    /// The loads that were neither undone nor replaced.
    pub fn standing(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.loads().filter(|load| self.undone_by(load).is_none())
    }

    pub fn undone(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.loads().filter(|load| self.undone_by(load).is_some())
    }

    pub fn undone_by(&self, entry: &Entry) -> Option<LoadId> {
        self.undone.get(&entry.load_id).copied()
    }

    pub fn is_replaced(&self, load: &Entry) -> bool {
        self.undone_by(load)
            .is_some_and(|entry| self.load(entry).is_some())
    }

    /// Every load and retry, in the order in which they happened.
    pub fn settlements(&self) -> impl DoubleEndedIterator<Item = Settlement<'_>> {
        let settlement = |load, inputs| Settlement {
            load,
            inputs,
            is_undone: self.undone_by(load).is_some(),
        };
        let mut by_position = Vec::new();

        for load in self.loads() {
            by_position.push((load.position, settlement(load, &load.inputs)));
        }
        for retry in &self.retries {
            if let Some(load) = self.load(retry.load_id) {
                by_position.push((retry.position, settlement(load, &retry.inputs)));
            }
        }

        // The sort is stable, so a retry stays behind the entry whose position it has.
        by_position.sort_by_key(|(position, _)| *position);
        by_position.into_iter().map(|(_, settlement)| settlement)
    }

    /// The hubs, links and satellites that a load has fed, itself or by a backfill.
    pub fn fed(&self, load: LoadId) -> impl Iterator<Item = &str> {
        let tables = self.expected.get(&load).into_iter();

        tables.flat_map(|tables| tables.keys().map(String::as_str))
    }

    pub fn has_fed(&self, load: LoadId, table: &str) -> bool {
        self.expected
            .get(&load)
            .is_some_and(|tables| tables.contains_key(table))
    }

    /// How many rows of a load a table has.
    pub fn rows_of(&self, load: LoadId, table: &str) -> i64 {
        let tally = self
            .expected
            .get(&load)
            .and_then(|tables| tables.get(table));
        tally.map_or(0, |tally| tally.rows)
    }

    /// The entries that have changed the past.
    pub fn restatements(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        let entries = self.entries.iter();

        entries.filter(|entry| entry.undoes.is_some() || !entry.restated.is_empty())
    }

    /// How many entries a source has. It changes with each that concerns its loads.
    pub fn entries_of(&self, source: &str) -> usize {
        self.entries
            .iter()
            .filter(|entry| entry.source == source)
            .count()
    }

    /// Whether a batch of a source was loaded, or found to be a repeat, after this time.
    pub fn has_had_delivery_since(&self, source: &str, time: Ldts) -> bool {
        let is_own = |load: &Entry| load.source == source;

        self.loads()
            .any(|load| is_own(load) && load.started_at > time)
            || self.retries.iter().any(|retry| {
                retry.skipped_at > time && self.load(retry.load_id).is_some_and(is_own)
            })
    }

    /// How a source's standing loads have spelled their values, but for those of one date.
    pub fn habits_without(&self, source: &str, ldts: Option<Ldts>) -> Habits {
        let loads = self
            .standing()
            .filter(|load| load.source == source && Some(load.ldts) != ldts);

        loads.map(|load| &load.habits).collect()
    }

    /// The close that holds for a link, which is its last, with that entry.
    pub fn closing_of(&self, table: &str) -> Option<(&Entry, &Closing)> {
        let mut closings = self
            .entries
            .iter()
            .filter_map(|entry| Some((entry, entry.closing.as_ref()?)));

        closings.rfind(|(_, closing)| closing.table == table)
    }

    /// The newest entry that has emptied a table and written it anew.
    pub fn last_rebuild_of(&self, table: &str) -> Option<&Entry> {
        let empties = |digest: &Digest| digest.is_of_emptying() && digest.table == table;
        let mut entries = self.entries.iter();
        entries.rfind(|entry| entry.digests.iter().any(empties))
    }

    pub fn has_restated(&self, table: &str) -> bool {
        let mut restated = self.entries.iter().flat_map(|entry| &entry.restated);

        restated.any(|own| own.table == table)
    }

    /// The standing loads of an element's sources.
    pub fn loads_for<'a>(
        &'a self,
        element: &'a Element,
    ) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.standing()
            .filter(|load| element.sources.iter().any(|source| **source == load.source))
    }

    /// Those of them that ran while the element was not in the model.
    pub fn missed<'a>(
        &'a self,
        element: &'a Element,
    ) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.loads_for(element)
            .filter(|load| !self.has_fed(load.load_id, &element.table))
    }
}
