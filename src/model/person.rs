//! Which of a source's columns are personal, and whose they are.

use super::ident::Ident;
use super::source::Source;
use crate::index::ColumnIndex;

/// Someone whom each row of a source names, with the columns that belong to them.
#[derive(Clone, Debug)]
pub struct Person {
    pub hub: Ident,
    pub ignores_case: bool,
    /// The source's columns for that hub's key.
    pub key: Vec<ColumnIndex>,
    /// The columns that are `personal`.
    pub marked: Vec<ColumnIndex>,
    /// Those that are worked out from them, each after those that it needs.
    pub derived: Vec<ColumnIndex>,
}

impl Person {
    pub fn columns(&self) -> impl Iterator<Item = ColumnIndex> {
        self.marked.iter().chain(&self.derived).copied()
    }

    pub fn owns(&self, column: ColumnIndex) -> bool {
        self.columns().any(|own| own == column)
    }
}

impl Source {
    pub fn is_personal(&self, column: ColumnIndex) -> bool {
        self.persons.iter().any(|person| person.owns(column))
    }

    /// Whether the column tells rows apart, so that NULL cannot stand for an erased value.
    pub fn needs_token(&self, column: ColumnIndex) -> bool {
        self.columns[column].is_key || self.identity().contains(&column)
    }

    /// The names of the columns that belong to this hub's people.
    pub fn personal_columns(&self, hub: &str) -> Vec<&Ident> {
        let is_theirs = |column| {
            let mut persons = self.persons.iter();
            persons.any(|person| *person.hub == *hub && person.owns(column))
        };

        let columns = self.columns.keys().filter(|&column| is_theirs(column));
        columns.map(|column| &self.columns[column].name).collect()
    }
}
