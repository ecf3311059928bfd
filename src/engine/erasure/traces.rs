//! What an erasure works with, and what it has found so far.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::engine::handle::Engine;
use crate::hash::HashKey;
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Ident, Person, Source};
use crate::rules::erasure::{ErasedKeys, Mark, Owner, is_token};
use crate::rules::grouping::Grouper;
use crate::source::Eraser;
use crate::store::Txn;
use crate::value::{Fields, Line};

#[derive(Clone, Copy)]
pub struct Erasing<'a> {
    pub engine: &'a Engine,
    pub txn: &'a Txn,
    /// The whole ledger, before the erasure.
    pub ledger: &'a Ledger,
    /// All erased keys. Those of earlier erasures are among them, for columns that were marked since.
    pub keys: &'a ErasedKeys,
}

impl<'a> Erasing<'a> {
    pub fn eraser<'s>(&self, source: &'s Source) -> Eraser<'s>
    where
        'a: 's,
    {
        Eraser::new(self.engine.model(), source, self.keys)
    }
}

#[derive(Default)]
pub struct Traces {
    /// The erased keys that some row has had.
    pub marks: HashSet<Mark>,
    /// Their personal values as canonical text, each with the columns that have had it.
    pub values: HashMap<String, BTreeSet<Ident>>,
    /// For each change stream, the identities of the rows that have been theirs.
    pub identities: HashSet<(Ident, Identity)>,
    pub tables: BTreeMap<Ident, TableTraces>,
    /// For each change stream, the rows of the source whose lines have changed, before and after that.
    pub stream_rows: BTreeMap<Ident, HashSet<HashKey>>,
    /// Whose the journal's quarantined rows are.
    pub quarantined: HashMap<QuarantinedLine, Owner>,
    /// The hash keys, groups and rows of streams that were made of erased values.
    pub vanished: HashSet<HashKey>,
    /// For each hub, the keys that the changed rows name.
    pub hub_keys: BTreeMap<Ident, HashSet<HashKey>>,
    /// What may still have personal values, in words.
    pub unreached: BTreeSet<String>,
}

pub type Identity = Vec<Option<String>>;

/// The rows of one table that have had erased values, both with and without those.
#[derive(Default)]
pub struct TableTraces {
    pub keys: HashSet<HashKey>,
    pub groups: HashSet<HashKey>,
}

#[derive(PartialEq, Eq, Hash)]
pub struct QuarantinedLine {
    pub load_id: LoadId,
    pub file: String,
    pub line: u64,
}

impl Traces {
    /// Notes a table's row by its key and fields, before and after the erasure.
    pub fn add_change(&mut self, element: &Element, rows: [(HashKey, Fields); 2]) {
        let groups = rows.map(|(key, fields)| Grouper::default().group_of(element, key, fields));
        let keys = rows.map(|(key, _)| key);

        let table = self.tables.entry(element.table.clone()).or_default();
        table.keys.extend(keys);
        table.groups.extend(groups);
        self.note_vanished(keys);
        self.note_vanished(groups);

        let keyed = element.hash_owner();
        if keyed.is_hub() {
            self.hub_keys
                .entry(keyed.table.clone())
                .or_default()
                .extend(keys);
        }
    }

    pub fn note_vanished(&mut self, [before, after]: [HashKey; 2]) {
        if before != after {
            self.vanished.insert(before);
        }
    }

    pub fn add_values(&mut self, source: &Source, person: &Person, line: &Line) {
        for column in person.columns() {
            if let Some(value) = line.row.get(column)
                && !line.is_unchanged(column)
                && !is_token(source.columns[column].ty, value)
            {
                self.values
                    .entry(value.into())
                    .or_default()
                    .insert(source.columns[column].name.clone());
            }
        }
    }
}
