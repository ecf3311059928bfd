//! Taking erased people's values out of lines.

use super::derive::derive_or_clear;
use crate::hash::Hasher;
use crate::index::ColumnIndex;
use crate::model::{HashKeys, Model, Person, Source};
use crate::rules::cdc::{self, EventKind};
use crate::rules::erasure::{ErasedKeys, Mark, Owner, without_values};
use crate::value::{Fault, Line, Type, Unreadable};

/// Finds and erases the personal values in one source's lines. Each thread has its own.
pub struct Eraser<'a> {
    source: &'a Source,
    hash_keys: Option<HashKeys>,
    keys: &'a ErasedKeys,
    /// Those of the source's persons whose hubs have erased keys.
    pub persons: Vec<&'a Person>,
    hasher: Hasher,
}

impl<'a> Eraser<'a> {
    pub fn new(model: &Model, source: &'a Source, keys: &'a ErasedKeys) -> Self {
        Eraser {
            source,
            hash_keys: model.hash_keys(),
            keys,
            persons: source
                .persons
                .iter()
                .filter(|person| keys.concerns(person))
                .collect(),
            hasher: Hasher::default(),
        }
    }

    pub fn owner(&mut self, person: &Person, line: &Line) -> Owner {
        self.keys.owner(&mut self.hasher, self.source, person, line)
    }

    pub fn mark(&mut self, person: &Person, line: &Line) -> Mark {
        self.keys.mark_in(&mut self.hasher, person, line)
    }

    /// Those of a line's persons that have this kind of owner.
    pub fn persons_with(&mut self, owner: Owner, line: &Line) -> Vec<&'a Person> {
        let Eraser {
            source,
            keys,
            persons,
            hasher,
            ..
        } = self;
        let persons = persons.iter().copied();

        persons
            .filter(|person| keys.owner(hasher, source, person, line) == owner)
            .collect()
    }

    /// A line is an erased person's if any of its persons is erased.
    pub fn owner_of_line(&mut self, line: &Line) -> Owner {
        let mut of_line = Owner::Other;

        for person in &self.persons {
            match self.keys.owner(&mut self.hasher, self.source, person, line) {
                Owner::Erased => return Owner::Erased,
                Owner::Unknown => of_line = Owner::Unknown,
                Owner::Other => {}
            }
        }
        of_line
    }

    /// Makes an arriving line what it would be without the erased people's values. Returns whether
    /// it names any of them.
    #[inline]
    pub fn blank(&mut self, line: &mut Line) -> bool {
        if self.persons.is_empty() {
            return false;
        }

        // A deletion needs no values, so it also loses the values whose owner is unknown.
        let mut erased = self.persons_with(Owner::Erased, line);
        if cdc::kind_of_row(self.source, &line.row) == EventKind::Upsert {
            self.check_key_is_given(line);
        } else {
            erased.extend(self.persons_with(Owner::Unknown, line));
        }

        for person in &erased {
            self.erase(person, line);

            // A value that is gone cannot make its row a bad one.
            line.faults.retain(|fault| match fault.unreadable {
                Unreadable::Column(column) => {
                    !person.owns(column) || self.source.needs_token(column)
                }
                Unreadable::Nothing | Unreadable::Row => true,
            });
        }
        !erased.is_empty()
    }

    /// Takes the values out of a bad row's messages, if the row is or could be an erased person's.
    /// Returns whether it did, for then the row's text must not be kept. Call [`Eraser::blank`] first.
    pub fn withhold(&mut self, line: &mut Line) -> bool {
        if self.owner_of_line(line) == Owner::Other {
            return false;
        }

        for person in self.persons_with(Owner::Unknown, line) {
            self.erase(person, line);
        }
        for fault in &mut line.faults {
            fault.message = without_values(&fault.message);
        }
        true
    }

    /// Takes one person's values out of the line, whoever that is.
    pub fn erase(&self, person: &Person, line: &mut Line) {
        for column in person.columns() {
            if self.source.needs_token(column) {
                self.put_token(column, line);
            } else if person.declared.contains(&column) {
                line.row.set(column, None);
            } else {
                derive_or_clear(self.source, self.hash_keys, column, line);
            }
        }

        // The row is copied, because its buffer still has the text of the overwritten cells.
        line.row = line.row.iter().collect();
    }

    /// Takes a value out of a column that it has slipped into.
    pub fn erase_cell(&self, column: ColumnIndex, line: &mut Line) {
        if self.source.needs_token(column) && self.source.columns[column].ty == Type::Text {
            self.put_token(column, line);
        } else {
            line.row.set(column, None);
        }
    }

    fn put_token(&self, index: ColumnIndex, line: &mut Line) {
        let column = &self.source.columns[index];

        if let Some(value) = line.row.get(index)
            && !line.is_unchanged(index)
        {
            let token = self
                .keys
                .token(column.ty, value, column.tokens_ignore_case());
            line.row.set(index, Some(&token));
        }
    }

    /// Gives a fault to an event that has personal values while its person's key is "as before". Such
    /// an event could bring an erased person's values back.
    fn check_key_is_given(&self, line: &mut Line) {
        for person in &self.persons {
            let has_value = |&column: &ColumnIndex| {
                line.row.get(column).is_some() && !line.is_unchanged(column)
            };

            if let Some(&column) = person.key.iter().find(|&&column| line.is_unchanged(column))
                && person.declared.iter().any(has_value)
            {
                line.faults.push(Fault {
                    unreadable: Unreadable::Column(column),
                    message: format!(
                        "column `{}` is left as before, so the row's personal values may be of \
                         someone who was erased; deliver it with them",
                        self.source.columns[column].name
                    ),
                });
            }
        }
    }
}
