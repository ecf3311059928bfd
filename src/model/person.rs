//! Which of a source's columns are personal, and whose they are.

use super::element::Element;
use super::ident::Ident;
use super::source::{Column, Source};
use crate::index::ColumnIndex;

/// Someone whom each row of a source names, with the columns that belong to them.
#[derive(Clone, Debug)]
pub struct Person {
    pub hub: Ident,
    /// The hub's first name, which goes into the marks of erased keys.
    pub label: Ident,
    pub ignores_case: bool,
    /// The source's columns for that hub's key.
    pub key: Vec<ColumnIndex>,
    /// The columns that are `personal`.
    pub declared: Vec<ColumnIndex>,
    /// The columns that are worked out from the declared ones, each after those that it needs.
    pub derived: Vec<ColumnIndex>,
}

impl Person {
    /// Whom these `key` columns name in a hub, with the first column that is personal to them.
    pub(super) fn new(hub: &Element, key: Vec<ColumnIndex>, column: ColumnIndex) -> Person {
        Person {
            hub: hub.name.clone(),
            label: hub.first_name().clone(),
            ignores_case: hub.ignore_case,
            key,
            declared: vec![column],
            derived: Vec::new(),
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = ColumnIndex> {
        self.declared.iter().chain(&self.derived).copied()
    }

    pub fn owns(&self, column: ColumnIndex) -> bool {
        self.columns().any(|owned| owned == column)
    }
}

impl Source {
    pub fn is_personal(&self, column: ColumnIndex) -> bool {
        self.persons.iter().any(|person| person.owns(column))
    }

    /// Whether the column tells rows apart, so that NULL cannot stand for an erased value.
    pub fn needs_token(&self, column: ColumnIndex) -> bool {
        let Column {
            is_key,
            keeps_tokens,
            ..
        } = self.columns[column];

        is_key || keeps_tokens || self.identity().contains(&column)
    }

    /// The names of the columns that belong to this hub's people.
    pub fn personal_columns(&self, hub: &str) -> Vec<&Ident> {
        let is_theirs = |column| {
            let mut persons = self.persons.iter();
            persons
                .any(|person| (*person.hub == *hub || *person.label == *hub) && person.owns(column))
        };

        let columns = self.columns.keys().filter(|&column| is_theirs(column));
        columns.map(|column| &self.columns[column].name).collect()
    }

    /// Whether a column has `personal` itself, and is not just derived from one that has.
    pub fn is_declared_personal(&self, column: ColumnIndex) -> bool {
        self.persons
            .iter()
            .any(|person| person.declared.contains(&column))
    }
}
