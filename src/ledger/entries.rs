//! What the entries amount to together: which loads stand, and which tables each has fed.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::digest::Digest;
use super::entry::{Action, Entry, JournalRef, Retry};
use super::excerpt::Excerpt;
use super::habits::Habits;
use super::id::LoadId;
use super::input_record::InputRecord;
use super::purge::PurgeRecord;
use crate::hash::Tally;
use crate::model::Element;
use crate::value::Ldts;

/// The entries of a whole vault or of one source, in the order of the chain.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    pub retries: Vec<Retry>,
    /// What is known of the source's older entries, if those were not read.
    pub excerpt: Option<Excerpt>,
    /// Where each entry stands in `entries`.
    places: HashMap<LoadId, usize>,
    loads_by_date: BTreeMap<Ldts, Vec<usize>>,
    /// The newest purge, and its entry.
    purge: Option<(LoadId, PurgeRecord)>,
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

/// From when on a table should have the loads of today's source.
#[derive(Clone, Copy)]
enum Start {
    /// It has had no other source.
    Always,
    /// Its `from` has changed, and the new source has not loaded since.
    NextLoad,
    /// The new source has taken over. A later load with an older date, such as a correction, is from before that.
    After { position: i64, ldts: Ldts },
}

impl Start {
    fn includes(self, load: &Entry) -> bool {
        match self {
            Start::Always => true,
            Start::NextLoad => false,
            Start::After { position, ldts } => load.position > position && load.ldts > ldts,
        }
    }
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
        for entry in entries {
            self.places.insert(entry.load_id, self.entries.len());
            if entry.action == Action::Load {
                self.loads_by_date
                    .entry(entry.ldts)
                    .or_default()
                    .push(self.entries.len());
            }
            if let Some(purge) = &entry.purge {
                self.note_purge(&entry, purge);
            }
            if entry.action == Action::Forget {
                self.forget_superseded(&entry.source);
            }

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
            self.entries.push(entry);
        }

        self.retries.extend(retries);
    }

    /// Of the batches before its date, the journal keeps only those that the purge lists.
    fn note_purge(&mut self, entry: &Entry, purge: &PurgeRecord) {
        let mut journals = std::mem::take(&mut self.journals);

        journals.retain(|&(load, _), _| {
            self.load(load)
                .is_some_and(|load| load.ldts >= purge.before)
        });
        self.journals = journals;
        self.purge = Some((entry.load_id, purge.clone()));
    }

    fn forget_superseded(&mut self, source: &str) {
        let superseded = HashSet::<LoadId>::from_iter(
            self.superseded_batches(source)
                .map(|journal| journal.load_id),
        );

        self.journals
            .retain(|(load, _), _| !superseded.contains(load));
    }

    /// The journal's batches of a source whose loads were replaced or undone.
    pub fn superseded_batches<'a>(
        &'a self,
        source: &'a str,
    ) -> impl Iterator<Item = &'a JournalRef> {
        let is_superseded =
            move |load: &Entry| load.source == source && self.undone_by(load).is_some();

        self.journals
            .values()
            .filter(move |journal| self.load(journal.load_id).is_some_and(is_superseded))
    }

    /// The newest purge, and its entry.
    pub fn purge(&self) -> Option<(LoadId, &PurgeRecord)> {
        self.purge.as_ref().map(|(entry, purge)| (*entry, purge))
    }

    /// Whether a purge has put a load's rows together with others, or has taken them away.
    pub fn is_before_purge(&self, load: &Entry) -> bool {
        self.purge()
            .is_some_and(|(_, purge)| load.ldts < purge.before)
    }

    /// Whether a later load of its source stands for it, since a purge.
    pub fn is_purged(&self, load: &Entry) -> bool {
        self.is_before_purge(load)
            && self
                .purge()
                .is_some_and(|(_, purge)| !purge.kept.contains(&load.load_id))
    }

    /// The ledger as it was right after this entry.
    pub fn up_to(&self, entry: LoadId) -> Option<Ledger> {
        let last = self
            .entries
            .iter()
            .position(|earlier| earlier.load_id == entry)?;

        let mut then = Ledger::new(self.entries[..=last].to_vec());

        // What an erasure has rewritten exists only in its new form.
        for (place, journal) in &mut then.journals {
            if let Some(rewritten) = self.journals.get(place) {
                journal.clone_from(rewritten);
            }
        }
        Some(then)
    }

    /// The batch of its source's rows. A load that [is given](Ledger::is_given) has none.
    pub fn journal(&self, load: LoadId) -> Option<&JournalRef> {
        let mut of_load = self.journals.range((load, load)..=(load, LoadId(i64::MAX)));

        of_load.next_back().map(|(_, newest)| newest)
    }

    /// Whether all that is known of a load is the rows that it has given to the tables.
    pub fn is_given(&self, load: &Entry) -> bool {
        self.journal(load.load_id).is_none()
    }

    /// The import whose rows a table has. There is at most one.
    pub fn import_into(&self, table: &str) -> Option<&Entry> {
        self.standing()
            .find(|load| load.is_import_into(table) && self.has_fed(load.load_id, table))
    }

    /// Whether an entry is an import that was undone. Its rows stay in the given history, so that an erasure can
    /// tell whose values the old rows hold.
    pub fn is_undone_import(&self, id: LoadId) -> bool {
        self.load(id)
            .is_some_and(|load| load.imported.is_some() && self.undone_by(load).is_some())
    }

    /// Whether a load may have given rows. One that a purge has kept can have them beside its batch.
    pub fn has_given_rows(&self, load: &Entry) -> bool {
        self.is_given(load) || self.is_before_purge(load)
    }

    /// Whether a load's batch is the rows of files that can be opened again.
    pub fn can_be_read_again(&self, load: &Entry) -> bool {
        let is_by_a_purge = |journal: &JournalRef| {
            self.entry(journal.written_by)
                .is_some_and(|entry| entry.purge.is_some())
        };
        let is_merged =
            self.is_before_purge(load) && self.journal(load.load_id).is_none_or(is_by_a_purge);

        !is_merged
            && load
                .inputs
                .iter()
                .all(|input| input.file.is_some() && !input.is_extract())
    }

    /// The standing loads that are not given, each with its batch.
    pub fn batches(&self) -> impl DoubleEndedIterator<Item = (&Entry, &JournalRef)> + Clone {
        self.standing()
            .filter_map(|load| Some((load, self.journal(load.load_id)?)))
    }

    /// Every batch of a source's rows in the journal, each after its base.
    pub fn all_journals(&self) -> Vec<&JournalRef> {
        let mut seen = HashSet::new();
        let written = self.entries.iter().flat_map(|entry| &entry.journal);
        let places = written.map(|journal| (journal.load_id, journal.written_by));

        places
            .filter(|&place| seen.insert(place))
            .filter_map(|place| self.journals.get(&place))
            .collect()
    }

    pub fn entry(&self, id: LoadId) -> Option<&Entry> {
        self.places.get(&id).map(|&place| &self.entries[place])
    }

    pub fn load(&self, load_id: LoadId) -> Option<&Entry> {
        self.entry(load_id)
            .filter(|entry| entry.action == Action::Load)
    }

    /// The loads that were neither undone, replaced nor purged.
    pub fn standing(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.loads()
            .filter(|load| self.undone_by(load).is_none() && !self.is_purged(load))
    }

    /// The entries that loaded a batch, whether or not they stand.
    pub fn loads(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        let entries = self.entries.iter();

        entries.filter(|entry| entry.action == Action::Load)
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
        self.settlements_of(self.loads(), |_| true)
    }

    /// The same for one load date.
    pub fn settlements_at(&self, ldts: Ldts) -> impl DoubleEndedIterator<Item = Settlement<'_>> {
        let places = self.loads_by_date.get(&ldts).into_iter().flatten();
        self.settlements_of(places.map(|&place| &self.entries[place]), move |load| {
            load.ldts == ldts
        })
    }

    fn settlements_of<'a>(
        &'a self,
        loads: impl Iterator<Item = &'a Entry>,
        is_among_them: impl Fn(&Entry) -> bool,
    ) -> impl DoubleEndedIterator<Item = Settlement<'a>> {
        let settlement = |load, inputs| Settlement {
            load,
            inputs,
            is_undone: self.undone_by(load).is_some(),
        };

        let mut by_position =
            Vec::from_iter(loads.map(|load| (load.position, settlement(load, &load.inputs))));
        for retry in &self.retries {
            if let Some(load) = self.load(retry.load_id)
                && is_among_them(load)
            {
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

    /// The position of a source's newest entry. It changes with each that concerns its loads.
    pub fn newest_position_of(&self, source: &str) -> Option<i64> {
        let newest = self.entries.iter().rfind(|entry| entry.source == source);
        newest.map(|entry| entry.position)
    }

    /// How a source's loads have spelled their values, but for the undone ones and those of one date.
    pub fn habits_without(&self, source: &str, ldts: Option<Ldts>) -> Habits {
        let counts = |load: &&Entry| {
            load.source == source && Some(load.ldts) != ldts && self.undone_by(load).is_none()
        };
        let habits = self.loads().filter(counts).map(|load| &load.habits);

        habits
            .chain(self.excerpt.iter().map(|excerpt| &excerpt.habits))
            .collect()
    }

    /// Whether this is an excerpt that lacks entries which a load may need.
    ///
    /// An undo, a replacement or a late batch can concern entries before the excerpt. And an extract is compared with the
    /// one before it, which may lie before the excerpt if a file was loaded by hand since.
    pub fn is_too_short(&self, has_extracts: bool) -> bool {
        self.excerpt.as_ref().is_some_and(|excerpt| {
            let is_late = |load: &Entry| load.ldts < excerpt.from;
            let is_by_hand = |load: &Entry| load.inputs.iter().any(|input| input.elsewhere);

            !self.undone.is_empty()
                || self.loads().any(is_late)
                || (has_extracts && self.loads().any(is_by_hand))
        })
    }

    /// The newest entry that has emptied a table and written it anew.
    pub fn last_rebuild_of(&self, table: &str) -> Option<&Entry> {
        let empties = |digest: &Digest| digest.is_of_emptying() && digest.table == table;
        let mut entries = self.entries.iter();
        entries.rfind(|entry| entry.digests.iter().any(empties))
    }

    pub fn has_restated(&self, table: &str) -> bool {
        self.entries.iter().any(|entry| entry.has_restated(table))
    }

    /// The standing loads of an element's sources.
    pub fn loads_for<'a>(
        &'a self,
        element: &'a Element,
    ) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.standing()
            .filter(|load| element.sources.iter().any(|source| **source == load.source))
    }

    /// The standing loads that have fed an element while its `from` named another source. A hub or link
    /// takes the keys of all sources at any time, and so has none.
    pub fn loads_of_former_sources<'a>(
        &'a self,
        element: &'a Element,
    ) -> impl Iterator<Item = &'a Entry> {
        self.standing().filter(|load| {
            !element.stores_only_keys()
                && load.imported.is_none()
                && element.sources.iter().all(|source| **source != load.source)
                && self.has_fed(load.load_id, &element.table)
        })
    }

    /// The standing loads of an element's sources that it has had or should have had.
    pub fn loads_due<'a>(
        &'a self,
        element: &'a Element,
    ) -> impl DoubleEndedIterator<Item = &'a Entry> {
        let start = self.start_of(element);

        self.loads_for(element)
            .filter(move |load| start.includes(load) || self.has_fed(load.load_id, &element.table))
    }

    fn start_of(&self, element: &Element) -> Start {
        let former = Vec::from_iter(self.loads_of_former_sources(element));
        let Some(last_former) = former.last() else {
            return Start::Always;
        };

        let takes_over = |load: &&Entry| {
            load.position > last_former.position && self.has_fed(load.load_id, &element.table)
        };
        match self.loads_for(element).find(takes_over) {
            None => Start::NextLoad,
            Some(first) => Start::After {
                position: first.position,
                ldts: former
                    .iter()
                    .map(|load| load.ldts)
                    .fold(first.ldts, Ldts::max),
            },
        }
    }

    /// The standing loads of an element's sources that ran while the element was not in the model.
    pub fn missed<'a>(
        &'a self,
        element: &'a Element,
    ) -> impl DoubleEndedIterator<Item = &'a Entry> {
        self.loads_due(element)
            .filter(|load| !self.has_fed(load.load_id, &element.table))
    }
}
