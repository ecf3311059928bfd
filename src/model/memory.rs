//! What a vault remembers of the models that it has had.
//!
//! A name is only a label. The vault knows each source, column and table by its *first name*, and
//! remembers the later ones. So a `was` can be removed from the model once the vault has seen it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::ident::Ident;
use super::source::{Column, Source};
use crate::index::ColumnIndex;

/// A new vault remembers nothing.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    pub sources: Vec<SourceRecord>,
    /// The tables that it has.
    pub tables: BTreeSet<String>,
    /// The renames of tables that it has made, the oldest first.
    pub renames: Vec<TableRename>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableRename {
    pub from: Ident,
    pub to: Ident,
}

/// A row of `vault_sources`. Its JSON is part of the vault's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceRecord {
    /// From its first name to its newest.
    pub names: Vec<String>,
    /// Every column that it has ever had, the oldest first.
    pub columns: Vec<ColumnRecord>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnRecord {
    /// From its first name to its newest.
    pub names: Vec<String>,
    #[serde(rename = "type")]
    pub ty: String,
    /// An erasure gives it a token, and not NULL.
    pub is_key: bool,
    /// Letter case is ignored when its tokens are made.
    #[serde(default)]
    pub tokens_ignore_case: bool,
    /// The first names of the columns that it is worked out from, or once was.
    pub ingredients: BTreeSet<String>,
    /// The people whom its values belong to. It is `None` if the column has left the model before the
    /// vault recorded that.
    pub owners: Option<Vec<OwnerRecord>>,
    /// The hubs, by first name, whose erasures may have blanked it while it was personal to them.
    #[serde(default)]
    pub erased_for: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnerRecord {
    /// The hub's first name.
    pub hub: String,
    /// The first names of the columns that have the hub's key.
    pub key: Vec<String>,
    /// How that key is worked out.
    pub formula: String,
    pub ignores_case: bool,
}

impl Memory {
    /// The record of a source that has or has had one of this source's names.
    pub fn record_of(&self, source: &Source) -> Option<&SourceRecord> {
        let mut records = self.sources.iter();
        records.find(|record| shares_a_name(&record.names, &source.name, &source.was))
    }

    /// The earlier names of each table that has been renamed, the first one first.
    pub fn former_tables(&self) -> BTreeMap<Ident, Vec<Ident>> {
        let mut former: BTreeMap<Ident, Vec<Ident>> = BTreeMap::new();

        for TableRename { from, to } in &self.renames {
            let mut names = former.remove(from).unwrap_or_default();
            names.push(from.clone());
            former.insert(to.clone(), names);
        }
        former
    }
}

impl SourceRecord {
    /// What the vault is to remember once it has seen this source.
    pub fn of(source: &Source, earlier: Option<&SourceRecord>) -> SourceRecord {
        let mut columns = earlier.map_or_else(Vec::new, |record| record.columns.clone());

        for (index, column) in source.columns.iter_enumerated() {
            if column.is_former {
                continue;
            }

            // A `was` may join two columns that the vault has taken for different ones.
            let place = columns.iter().position(|record| record.is_of(column));
            let mut today = ColumnRecord::of(source, index);
            for record in columns.extract_if(.., |record| record.is_of(column)) {
                today.erased_for.extend(record.erased_for);
            }
            columns.insert(place.unwrap_or(columns.len()), today);
        }

        SourceRecord {
            names: all_names(&source.name, &source.was),
            columns,
        }
    }

    /// Notes that a column has erased values of a hub's people, although it is no longer personal to them.
    pub fn note_erased(&mut self, column: &str, hub: &str) {
        for record in &mut self.columns {
            if record.name() == column {
                record.erased_for.insert(hub.into());
            }
        }
    }

    /// Adds the columns from which each column was once worked out.
    pub fn keep_ingredients_of(&mut self, earlier: &SourceRecord) {
        for column in &mut self.columns {
            let was_it = |record: &&ColumnRecord| {
                record.names.iter().any(|name| column.names.contains(name))
            };
            let records = earlier.columns.iter().filter(was_it);
            let ingredients = Vec::from_iter(records.flat_map(|record| &record.ingredients));

            column.ingredients.extend(ingredients.into_iter().cloned());
        }
    }

    /// A column of the source, and an ingredient of it that belongs to someone whom the column does not.
    pub fn once_derived_from_personal<'a>(&'a self, source: &Source) -> Option<(&'a str, &'a str)> {
        let is_in_model = |record: &&ColumnRecord| {
            let mut columns = source.columns.iter();
            columns.any(|column| !column.is_former && record.is_of(column))
        };
        let personal_ingredient = |record: &'a ColumnRecord| {
            let names = record.ingredients.iter();
            let mut ingredients = names.filter_map(|name| self.column_first_named(name));
            let personal = ingredients.find(|ingredient| !record.has_owners_of(ingredient))?;
            Some((record.name(), personal.name()))
        };

        let mut columns = self.columns.iter().filter(is_in_model);
        columns.find_map(personal_ingredient)
    }

    pub(super) fn column_first_named(&self, name: &str) -> Option<&ColumnRecord> {
        let mut columns = self.columns.iter();
        columns.find(|record| record.names.first().is_some_and(|first| first == name))
    }

    pub fn first_name(&self) -> &str {
        self.names.first().map_or("", String::as_str)
    }

    pub fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }
}

impl ColumnRecord {
    fn of(source: &Source, index: ColumnIndex) -> ColumnRecord {
        let column = &source.columns[index];
        let first_name = |&part: &ColumnIndex| source.columns[part].first_name().to_string();

        let persons = source.persons.iter().filter(|person| person.owns(index));
        let owners = persons.map(|person| OwnerRecord {
            hub: person.label.to_string(),
            key: person.key.iter().map(first_name).collect(),
            formula: source.typed_formula(&person.key),
            ignores_case: person.ignores_case,
        });

        let mut ingredients = source.ingredients([index].into_iter());
        ingredients.retain(|&part| part != index);

        ColumnRecord {
            names: all_names(&column.name, &column.was),
            ty: column.ty.to_string(),
            is_key: source.needs_token(index),
            tokens_ignore_case: column.tokens_ignore_case(),
            ingredients: ingredients.iter().map(first_name).collect(),
            owners: Some(owners.collect()),
            erased_for: BTreeSet::new(),
        }
    }

    /// Whether an erasure puts a token into it, and not NULL.
    pub fn has_tokens(&self) -> bool {
        self.is_key && self.hubs().next().is_some()
    }

    /// The first names of the hubs that it is personal to.
    pub fn hubs(&self) -> impl Iterator<Item = &str> {
        self.owners.iter().flatten().map(|owner| &*owner.hub)
    }

    fn has_owners_of(&self, other: &ColumnRecord) -> bool {
        let is_owner = |wanted: &OwnerRecord| {
            let mut owners = self.owners.iter().flatten();
            owners.any(|owner| owner.hub == wanted.hub && owner.key == wanted.key)
        };

        other.owners.iter().flatten().all(is_owner)
    }

    pub fn is_of(&self, column: &Column) -> bool {
        shares_a_name(&self.names, &column.name, &column.was)
    }

    pub fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }
}

/// The earlier names of something that is called `name` today, and has had all of these.
pub(super) fn names_before<'a>(name: &str, all: impl IntoIterator<Item = &'a str>) -> Vec<Ident> {
    let mut names: Vec<Ident> = Vec::new();

    // The first name keeps its place, even if it is today's again.
    for former in all {
        let is_known = names.iter().any(|known| **known == *former);
        if names.is_empty() || (!is_known && former != name) {
            names.push(Ident::stored(former));
        }
    }

    if names.iter().all(|former| **former == *name) {
        names.clear();
    }
    names
}

fn all_names(name: &Ident, was: &[Ident]) -> Vec<String> {
    was.iter().chain([name]).map(Ident::to_string).collect()
}

fn shares_a_name(names: &[String], name: &Ident, was: &[Ident]) -> bool {
    let mut all_names = was.iter().chain([name]);
    all_names.any(|name| names.iter().any(|recorded| **name == **recorded))
}
