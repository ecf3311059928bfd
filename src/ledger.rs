//! The ledger's entries: what each load read and wrote, chained so that none can be changed unseen.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::hash::{Tally, sha256};
use crate::model::Element;
use crate::value::Ldts;

/// The number of a load. Ghost rows have 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct LoadId(pub i64);

impl fmt::Display for LoadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Load,
    Undo,
    Backfill,
}

/// A row of the table `loads`. Its JSON is what the chain hashes, so its fields are part of the vault's format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub load_id: LoadId,
    /// Its place in the chain, which is the order of commits.
    pub position: i64,
    pub action: Action,
    pub undoes: Option<LoadId>,
    pub source: String,
    pub ldts: Ldts,
    pub rsrc: String,
    pub inputs: Vec<InputRecord>,
    /// A digest of the rows as they were read, in any order.
    pub content: String,
    pub reach: Reach,
    /// The scopes that it covered, each as 16 hex digits, sorted. Without `scope` it covered all.
    pub scopes: Option<String>,
    pub rows_read: u64,
    pub rows_skipped: u64,
    pub rows_quarantined: u64,
    /// Rows by table, for every table that it fed.
    pub written: BTreeMap<String, i64>,
    pub digests: Vec<Digest>,
    pub started_at: Ldts,
    pub duration_ms: u64,
    pub chain: String,
}

/// A file or query that a batch came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputRecord {
    /// Which of the source's inputs.
    pub input: String,
    /// The path, from the model's folder if it lies in there.
    pub file: Option<String>,
    pub sha256: Option<String>,
    pub bytes: Option<u64>,
    /// When the file last changed, in nanoseconds. With `bytes`, it spares `run` from hashing old files.
    pub changed: Option<String>,
    /// It was named to `load`, and lies where `run` does not look.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub elsewhere: bool,
}

/// What a partial snapshot covers besides the scopes of its rows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reach {
    /// The window's bounds as canonical text, half-open.
    pub from: Option<String>,
    pub to: Option<String>,
    /// The window follows from the load date, so older rows are skipped and not bad.
    pub is_rolling: bool,
    /// The scopes that `--scope` added.
    pub added: Vec<Vec<Option<String>>>,
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}..{}", self.from.as_deref().unwrap_or_default(), self.to.as_deref().unwrap_or_default())
    }
}

/// What an entry added to the rows of one table that carry one load's number. An undo adds a negative.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub table: String,
    pub load_id: LoadId,
    pub tally: Tally,
}

impl InputRecord {
    pub fn has_bytes_of(&self, other: &InputRecord) -> bool {
        self.sha256.is_some() && self.sha256 == other.sha256
    }

    /// Whether it is the very file of an earlier record, with no write or move since.
    pub fn is_untouched_since(&self, earlier: &InputRecord) -> bool {
        self.changed.is_some()
            && self.changed == earlier.changed
            && self.file == earlier.file
            && self.bytes == earlier.bytes
    }
}

/// A row of the table `retries`: files that were skipped because they repeat a load.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub retry_id: i64,
    pub load_id: LoadId,
    /// That of the ledger's newest entry at the time.
    pub position: i64,
    pub inputs: Vec<InputRecord>,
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

impl Entry {
    /// Its link in the chain, after the link `previous`.
    pub fn link(&self, previous: &str) -> String {
        let entry = Entry { chain: previous.into(), ..self.clone() };
        hex::encode(sha256(&serde_json::to_vec(&entry).unwrap_or_default()))
    }

    /// Whether both came from files, and from the same bytes.
    pub fn has_same_files(&self, inputs: &[InputRecord]) -> bool {
        let digests = |inputs: &[InputRecord]| {
            let mut digests = inputs
                .iter()
                .map(|input| Some((input.input.clone(), input.sha256.clone()?)))
                .collect::<Option<Vec<_>>>()?;
            digests.sort();
            Some(digests)
        };
        digests(inputs).is_some_and(|theirs| !theirs.is_empty() && Some(theirs) == digests(&self.inputs))
    }
}

/// Entries in the order of the chain.
#[derive(Debug, Default)]
pub struct Ledger {
    pub entries: Vec<Entry>,
    pub retries: Vec<Retry>,
    undone: HashMap<LoadId, LoadId>,
    /// What each table should hold of each load that fed it.
    pub expected: BTreeMap<LoadId, BTreeMap<String, Tally>>,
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
            for digest in &entry.digests {
                let tables = self.expected.entry(digest.load_id).or_default();
                *tables.entry(digest.table.clone()).or_default() += digest.tally;
            }
        }

        self.entries.extend(entries);
        self.retries.extend(retries);
    }

    /// Every load and retry, in the order in which they happened.
    pub fn settlements(&self) -> impl DoubleEndedIterator<Item = Settlement<'_>> {
        let settlement = |load, inputs| Settlement { load, inputs, is_undone: self.undone_by(load).is_some() };
        let mut by_position = Vec::new();

        for load in self.entries.iter().filter(|entry| entry.action == Action::Load) {
            by_position.push((load.position, settlement(load, &load.inputs)));
        }
        for retry in &self.retries {
            if let Some(load) = self.entries.iter().rfind(|entry| entry.load_id == retry.load_id) {
                by_position.push((retry.position, settlement(load, &retry.inputs)));
            }
        }

        // The sort is stable, so a retry stays behind the entry whose position it has.
        by_position.sort_by_key(|(position, _)| *position);
        by_position.into_iter().map(|(_, settlement)| settlement)
    }

    pub fn undone_by(&self, entry: &Entry) -> Option<LoadId> {
        self.undone.get(&entry.load_id).copied()
    }

    /// The loads that stand.
    pub fn live(&self) -> impl DoubleEndedIterator<Item = &Entry> + Clone {
        self.entries.iter().filter(|entry| entry.action == Action::Load && self.undone_by(entry).is_none())
    }

    pub fn undone(&self) -> impl DoubleEndedIterator<Item = &Entry> {
        self.entries.iter().filter(|entry| self.undone_by(entry).is_some())
    }

    /// The hubs, links and satellites that a load has fed, itself or by a backfill.
    pub fn fed(&self, load: LoadId) -> impl Iterator<Item = &str> {
        self.expected.get(&load).into_iter().flat_map(|tables| tables.keys().map(String::as_str))
    }

    /// The loads of an element's sources from before it was in the model.
    pub fn missed<'a>(&'a self, element: &'a Element) -> impl DoubleEndedIterator<Item = &'a Entry> {
        let is_source = |entry: &&Entry| element.sources.iter().any(|source| **source == entry.source);
        self.live().filter(is_source).filter(|entry| self.fed(entry.load_id).all(|table| *table != *element.table))
    }

    /// Whether rows that were written after a load may refer to keys that it put into a hub or link.
    pub fn is_relied_on(&self, load: &Entry, table: &str) -> bool {
        let stands = |load: LoadId| {
            !self.undone.contains_key(&load) || self.expected[&load].values().any(|tally| tally.rows != 0)
        };
        let later = self.entries.iter().filter(|entry| entry.position > load.position && entry.action != Action::Undo);
        later
            .flat_map(|entry| &entry.digests)
            .any(|digest| digest.table == table && digest.load_id != load.load_id && stands(digest.load_id))
    }
}
