//! The scopes that a snapshot is complete for, such as the stores that it has rows of.

use std::collections::HashMap;

use crate::error::{list, quoted};
use crate::hash::{Hasher, KeyPart};
use crate::ledger::Coverage;
use crate::model::Source;
use crate::value::Row;

/// With more scopes than this, reading the whole table is no slower than asking for each.
const MOST_LISTED: usize = 100_000;

/// How many hex digits the ledger keeps of a scope. A clash refuses a batch, and loses nothing.
const RECORDED_DIGITS: usize = 16;

/// Stands for one combination of values of the scope's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ScopeId(u128);

impl ScopeId {
    pub fn of<'a>(
        source: &Source,
        hasher: &mut Hasher,
        values: impl Iterator<Item = Option<&'a str>>,
    ) -> ScopeId {
        let parts = values.zip(&source.scope).map(|(value, &column)| KeyPart {
            value,
            ignores_case: source.columns[column].ignores_case,
        });
        let fingerprint = hasher.fingerprint([], parts);

        let (halves, _) = fingerprint.0.as_chunks();
        ScopeId(u128::from_be_bytes(halves[0]))
    }
}

/// A scope's place among the sorted scopes of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScopeIndex(pub u32);

#[derive(Clone, Copy)]
struct Scope {
    id: ScopeId,
    rows: u64,
}

/// The scopes of one batch. Call [`Scopes::sort`] after adding, and before asking.
#[derive(Default)]
pub struct Scopes {
    scopes: Vec<Scope>,
    /// The values of the scopes, unless there are too many.
    values: HashMap<ScopeId, Row>,
}

impl Scopes {
    pub fn add<'a>(
        &mut self,
        source: &Source,
        hasher: &mut Hasher,
        values: impl Iterator<Item = Option<&'a str>> + Clone,
        rows: u64,
    ) {
        let id = ScopeId::of(source, hasher, values.clone());

        // A scope's rows mostly come one after the other.
        if let Some(last) = self.scopes.last_mut()
            && last.id == id
        {
            last.rows += rows;
            return;
        }

        if self.values.len() <= MOST_LISTED {
            self.values.entry(id).or_insert_with(|| values.collect());
        }

        // Merging repeats before the list grows keeps it near the number of distinct scopes.
        if self.scopes.len() == self.scopes.capacity() {
            self.sort();
            self.scopes.reserve(self.scopes.len().max(1024));
        }
        self.scopes.push(Scope { id, rows });
    }

    /// Adds the scopes that a batch covers without having rows of them, and sorts all.
    pub fn add_given(&mut self, source: &Source, coverage: &Coverage) {
        let mut hasher = Hasher::default();

        for values in &coverage.added {
            self.add(source, &mut hasher, values.iter().map(Option::as_deref), 0);
        }
        self.sort();
    }

    pub fn merge(&mut self, other: Scopes) {
        self.scopes.extend(other.scopes);
        self.values.extend(other.values);
    }

    /// Sorts the scopes, and merges repeats.
    pub fn sort(&mut self) {
        self.scopes.sort_unstable_by_key(|scope| scope.id);

        self.scopes.dedup_by(|repeat, kept| {
            if repeat.id == kept.id {
                kept.rows += repeat.rows;
            }
            repeat.id == kept.id
        });
    }

    pub fn find(&self, id: ScopeId) -> Option<ScopeIndex> {
        let position = self.scopes.binary_search_by_key(&id, |scope| scope.id);

        position.ok().map(|position| ScopeIndex(position as u32))
    }

    /// How many rows the batch has in a scope.
    pub fn rows(&self, scope: ScopeIndex) -> u64 {
        self.scopes[scope.0 as usize].rows
    }

    /// The distinct values of the scope's column at `position`, unless they are too many.
    pub fn values_of_column(&self, position: usize) -> Option<Vec<Option<&str>>> {
        if self.scopes.len() > MOST_LISTED {
            return None;
        }

        let mut values: Vec<_> = self.values.values().map(|row| row.get(position)).collect();
        values.sort_unstable();
        values.dedup();
        Some(values)
    }

    /// For a message: `the scope store="a"`.
    pub fn describe(&self, source: &Source, scope: ScopeIndex) -> String {
        let Some(values) = self.values.get(&self.scopes[scope.0 as usize].id) else {
            return "one scope".into();
        };

        let named = source
            .scope
            .iter()
            .zip(values.iter())
            .map(|(&column, value)| {
                let value = value.map_or("NULL".into(), quoted);
                format!("{}={value}", source.columns[column].name)
            });
        format!("the scope {}", list(named))
    }

    /// As the ledger's `scopes`.
    pub fn recorded(&self) -> String {
        let scopes = self.scopes.iter();

        scopes
            .map(|scope| format!("{:0RECORDED_DIGITS$x}", scope.id.0 >> 64))
            .collect()
    }
}

/// Whether two batches have a scope in common, by their [recorded](Scopes::recorded) scopes.
/// A batch with none covers all.
pub fn overlap(first: Option<&str>, second: Option<&str>) -> bool {
    let (Some(first), Some(second)) = (first, second) else {
        return true;
    };

    let (first, _) = first.as_bytes().as_chunks::<RECORDED_DIGITS>();
    let (second, _) = second.as_bytes().as_chunks::<RECORDED_DIGITS>();
    first
        .iter()
        .any(|scope| second.binary_search(scope).is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    fn scopes_of(stores: &[&str]) -> Scopes {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: snapshot, scope: store, columns: { store: text } } },
               hubs: { store: { key: store, from: s, ignore_case: true } } }",
        )
        .unwrap();
        let mut scopes = Scopes::default();

        for &store in stores {
            let values = std::iter::once(Some(store));
            scopes.add(&model.sources[0], &mut Hasher::default(), values, 1);
        }

        scopes.sort();
        scopes
    }

    #[test]
    fn spellings_of_one_key_are_one_scope() {
        let scopes = scopes_of(&["north", "south", "NORTH"]);

        let mut rows = [0, 1].map(|position| scopes.rows(ScopeIndex(position)));
        rows.sort_unstable();
        assert_eq!(rows, [1, 2]);
    }

    #[test]
    fn batches_overlap_if_they_share_a_scope_or_one_covers_all() {
        let both = scopes_of(&["north", "south"]).recorded();
        let south = scopes_of(&["south"]).recorded();
        let east = scopes_of(&["east"]).recorded();

        assert!(overlap(Some(&both), Some(&south)));
        assert!(!overlap(Some(&both), Some(&east)));
        assert!(overlap(None, Some(&east)));
    }
}
