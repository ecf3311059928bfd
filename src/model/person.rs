//! Which of a source's columns are personal, and whose they are.

use super::ident::Ident;
use super::source::Source;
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
    /// Those that are worked out from them, each after those that it needs.
    pub derived: Vec<ColumnIndex>,
}

impl Person {
    pub fn columns(&self) -> impl Iterator<Item = ColumnIndex> {
        self.declared.iter().chain(&self.derived).copied()
    }

    pub fn owns(&self, column: ColumnIndex) -> bool {
        self.columns().any(|owned| owned == column)
    }
}

impl Source {
    /// Whether a column has `personal` itself, and is not just derived from one that has.
    pub fn is_declared_personal(&self, column: ColumnIndex) -> bool {
        self.persons
            .iter()
            .any(|person| person.declared.contains(&column))
    }
}
