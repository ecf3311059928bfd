//! Making sure that the rows of a delta have no version that a satellite has ended.
//!
//! Say that an order's satellite has its status, and a link has its customer. If the order comes again
//! with another customer and status, the tables do not say whether that row replaces the first.

use std::collections::HashMap;
use std::sync::Mutex;

use super::identity::{ask_for_key, group_columns};
use crate::error::Result;
use crate::hash::{HashKey, Hasher, KeyPart, sha256};
use crate::index::ColumnIndex;
use crate::model::{Delivery, Element, Model, Source, Storage};
use crate::rules::source_rows::Identity;
use crate::spill::lock;
use crate::value::Row;

pub struct VersionCheck<'a> {
    source: &'a Source,
    identity: &'a Identity,
    tables: Vec<CheckedTable<'a>>,
}

/// A table in which several rows of the source may share a key.
struct CheckedTable<'a> {
    element: &'a Element,
    key: Vec<ColumnIndex>,
    values: Vec<ColumnIndex>,
    /// For each key, a fingerprint of the version that the rows so far have.
    versions: Mutex<HashMap<HashKey, HashKey>>,
}

impl<'a> VersionCheck<'a> {
    pub fn new(model: &'a Model, source: &'a Source, identity: &'a Identity) -> Self {
        let must_guess_identity =
            matches!(source.rules.delivery, Delivery::Delta) && source.key.is_empty();
        let ends_versions = |element: &&Element| {
            element.storage() == Storage::Versions && element.traits().notices_absence
        };

        let mut tables = Vec::new();
        for element in model.fed_by(source).filter(ends_versions) {
            let key = group_columns(source, element);
            let columns = source.columns_of(element);
            let fields = element
                .business_key()
                .iter()
                .chain(element.tracked.iter().copied());

            if must_guess_identity && !identity.columns.iter().all(|column| key.contains(column)) {
                tables.push(CheckedTable {
                    element,
                    key,
                    values: fields.filter_map(|field| columns[field]).collect(),
                    versions: Mutex::default(),
                });
            }
        }
        VersionCheck {
            source,
            identity,
            tables,
        }
    }

    /// Takes a row that has all of the source's columns. `batch` is the place of its batch in history.
    pub fn add(&self, row: &Row, batch: u32) -> Result<()> {
        let part = |&column: &ColumnIndex| KeyPart {
            value: row.get(column),
            ignores_case: self.source.columns[column].ignores_case,
        };

        let mut hasher = Hasher::default();
        for table in &self.tables {
            let key = hasher.fingerprint([], table.key.iter().map(part));
            // A set's members differ, and all come with one batch.
            let version = if table.element.traits().has_members {
                HashKey(sha256(&batch.to_be_bytes()))
            } else {
                hasher.fingerprint([], table.values.iter().map(part))
            };

            if *lock(&table.versions).entry(key).or_insert(version) != version {
                let doubt = format!(
                    "a row of `{}` has a version that {} has ended, and the tables leave open whether a later \
                     row has replaced it",
                    self.source.name, table.element.table
                );
                return Err(ask_for_key(
                    self.source,
                    &doubt,
                    &[&table.key, &self.identity.columns],
                ));
            }
        }
        Ok(())
    }
}
