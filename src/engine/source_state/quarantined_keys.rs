//! Making sure that an export does not take a snapshot's quarantined row for a deletion.
//!
//! Say that an order comes again with another customer and a bad amount. The order's satellite keeps its
//! old version. But if a link tells the source's rows apart, the old row looks like one that is gone.

use std::collections::HashMap;
use std::sync::Mutex;

use super::identity::{ask_for_key, group_columns};
use crate::error::Result;
use crate::hash::{HashKey, Hasher, KeyPart};
use crate::index::ColumnIndex;
use crate::model::{Element, Model, Source, Storage};
use crate::rules::source_rows::Identity;
use crate::spill::lock;
use crate::value::Row;

pub struct QuarantineCheck<'a> {
    source: &'a Source,
    identity: &'a Identity,
    /// The tables whose keys are not the source's identity.
    tables: Vec<KeyedTable<'a>>,
    /// The keys that a table holds thanks to a quarantined row, and that no exported row has had yet.
    awaited: Mutex<HashMap<HashKey, &'a Element>>,
}

struct KeyedTable<'a> {
    element: &'a Element,
    key: Vec<ColumnIndex>,
}

impl<'a> QuarantineCheck<'a> {
    pub fn new(model: &'a Model, source: &'a Source, identity: &'a Identity) -> Self {
        let has_known_identity = source.stream().is_some() || !source.key.is_empty();
        let mut tables = Vec::new();

        for element in model.fed_by(source) {
            let key = group_columns(source, element);
            let keeps_versions =
                element.storage() == Storage::Versions && element.traits().notices_absence;
            if !has_known_identity && keeps_versions && key != identity.columns {
                tables.push(KeyedTable { element, key });
            }
        }
        QuarantineCheck {
            source,
            identity,
            tables,
            awaited: Mutex::default(),
        }
    }

    /// A fingerprint of the row's key in each table.
    pub fn keys_of(&self, row: &Row, hasher: &mut Hasher) -> Vec<(HashKey, &'a Element)> {
        let part = |&column: &ColumnIndex| KeyPart {
            value: row.get(column),
            ignores_case: self.source.columns[column].ignores_case,
        };

        let mut keys = Vec::new();
        for KeyedTable { element, key } in &self.tables {
            let table = KeyPart {
                value: Some(&element.table),
                ignores_case: false,
            };
            let parts = std::iter::once(table).chain(key.iter().map(part));
            keys.push((hasher.fingerprint([], parts), *element));
        }
        keys
    }

    /// Notes that some exported row must have this key.
    pub fn await_key(&self, key: HashKey, element: &'a Element) {
        lock(&self.awaited).insert(key, element);
    }

    /// Takes an exported row that has all of the source's columns.
    pub fn add(&self, row: &Row) {
        for (key, _) in self.keys_of(row, &mut Hasher::default()) {
            lock(&self.awaited).remove(&key);
        }
    }

    pub fn is_awaiting(&self) -> bool {
        !lock(&self.awaited).is_empty()
    }

    pub fn finish(&self) -> Result<()> {
        let awaited = lock(&self.awaited);
        let Some(element) = awaited.values().min_by_key(|element| &element.table) else {
            return Ok(());
        };
        let doubt = format!(
            "{} still holds a row of `{}` whose successor may be in quarantine",
            element.table, self.source.name
        );
        let key = group_columns(self.source, element);
        Err(ask_for_key(
            self.source,
            &doubt,
            &[&key, &self.identity.columns],
        ))
    }
}
