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
    pub is_key: bool,
    /// The first names of the columns that it is worked out from, or once was.
    pub ingredients: BTreeSet<String>,
    /// The people whom its values belong to. It is `None` if the column has left the model before the
    /// vault recorded that.
    pub owners: Option<Vec<OwnerRecord>>,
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
            columns.retain(|record| !record.is_of(column));
            columns.insert(
                place.unwrap_or(columns.len()),
                ColumnRecord::of(source, index),
            );
        }

        SourceRecord {
            names: all_names(&source.name, &source.was),
            columns,
        }
    }

    /// Each column that is still personal, but to another hub or key than it was, with the hub that it had.
    pub fn changed_owners<'a>(&'a self, earlier: &'a SourceRecord) -> Vec<(&'a str, &'a str)> {
        let mut changed = Vec::new();

        for column in &self.columns {
            let owners = column.owners.as_deref().unwrap_or_default();
            let is_this_column =
                |record: &&ColumnRecord| record.names.first() == column.names.first();
            let records = earlier.columns.iter().filter(is_this_column);

            for owner in records.flat_map(|record| record.owners.iter().flatten()) {
                let is_still_owner = owners.iter().any(|today| today.finds_erasures_of(owner));
                if !owners.is_empty() && !is_still_owner {
                    changed.push((column.name(), owner.hub.as_str()));
                }
            }
        }
        changed
    }

    /// Each personal column that is part of a key and has got another type, with its hub. A token depends on the type.
    pub fn retyped_tokens<'a>(&'a self, earlier: &'a SourceRecord) -> Vec<(&'a str, &'a str)> {
        let mut retyped = Vec::new();

        for record in earlier.columns.iter().filter(|record| record.is_key) {
            let today = record
                .names
                .first()
                .and_then(|name| self.column_first_named(name));

            if let Some(today) = today.filter(|today| today.ty != record.ty) {
                let owners = record.owners.iter().flatten();
                retyped.extend(owners.map(|owner| (today.name(), owner.hub.as_str())));
            }
        }
        retyped
    }

    /// Each column that has become part of a key, with the hub whose erasures have left NULL in it or in an ingredient.
    pub fn new_tokens<'a>(&'a self, earlier: &'a SourceRecord) -> Vec<(&'a str, &'a str)> {
        let mut new = Vec::new();

        for column in self.columns.iter().filter(|column| column.has_tokens()) {
            let before = column
                .names
                .first()
                .and_then(|name| earlier.column_first_named(name));
            if before.is_some_and(|before| before.is_key) {
                continue;
            }

            let ingredients = column.ingredients.iter();
            let ingredients = ingredients.filter_map(|name| earlier.column_first_named(name));
            for record in before.into_iter().chain(ingredients) {
                let owners = record.owners.iter().flatten();
                new.extend(owners.map(|owner| (column.name(), owner.hub.as_str())));
            }
        }
        new
    }

    /// Each part of a key that has become personal, with its hub.
    pub fn keys_that_gained_a_mark<'a>(
        &'a self,
        earlier: &SourceRecord,
    ) -> Vec<(&'a str, &'a str)> {
        self.tokens_lacking_in(earlier)
    }

    /// Each part of a key that is no longer personal, with the hub that it had.
    pub fn keys_that_lost_their_mark<'a>(
        &self,
        earlier: &'a SourceRecord,
    ) -> Vec<(&'a str, &'a str)> {
        earlier.tokens_lacking_in(self)
    }

    fn tokens_lacking_in<'a>(&'a self, other: &SourceRecord) -> Vec<(&'a str, &'a str)> {
        let mut lacking = Vec::new();

        for column in self.columns.iter().filter(|column| column.has_tokens()) {
            let there = column
                .names
                .first()
                .and_then(|name| other.column_first_named(name));
            if there.is_some_and(|there| there.owners.as_ref().is_some_and(Vec::is_empty)) {
                let owners = column.owners.iter().flatten();
                lacking.extend(owners.map(|owner| (column.name(), owner.hub.as_str())));
            }
        }
        lacking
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

    fn column_first_named(&self, name: &str) -> Option<&ColumnRecord> {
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

impl OwnerRecord {
    /// Whether it gives an erased key the same mark as the `earlier` one did. Marks can be made anew when letter case
    /// stops counting, but not when it starts to, since the hub has only one spelling of each key.
    fn finds_erasures_of(&self, earlier: &OwnerRecord) -> bool {
        (&self.hub, &self.key, &self.formula) == (&earlier.hub, &earlier.key, &earlier.formula)
            && (self.ignores_case || !earlier.ignores_case)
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
            ingredients: ingredients.iter().map(first_name).collect(),
            owners: Some(owners.collect()),
        }
    }

    /// Whether an erasure puts a token into it, and not NULL.
    pub fn has_tokens(&self) -> bool {
        self.is_key && self.owners.iter().flatten().next().is_some()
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
