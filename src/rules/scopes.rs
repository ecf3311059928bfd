//! The scopes that a snapshot is complete for, such as the stores that it has rows of.
//!
//! Under a window with `each`, it is complete for each of those in each of the calendar periods that
//! it has rows of. Such a pair then counts as a scope.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::window;
use crate::error::{list, quoted};
use crate::hash::{Hasher, KeyPart};
use crate::index::ColumnIndex;
use crate::ledger::{Coverage, Entry};
use crate::model::Source;
use crate::value::time::Period;
use crate::value::{Line, Row};

/// With more scopes than this, reading the whole table is no slower than asking for each.
const MOST_LISTED: usize = 100_000;

/// How many hex digits the ledger keeps of a scope. Two of a million scopes clash once in 30 million vaults.
const RECORDED_DIGITS: usize = 16;

/// Stands for one combination of values of the scope's columns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct ScopeId(u128);

impl ScopeId {
    fn of<'a>(
        source: &Source,
        hasher: &mut Hasher,
        values: impl Iterator<Item = Option<&'a str>>,
    ) -> ScopeId {
        let parts = values
            .zip(&source.rules.scope)
            .map(|(value, &column)| KeyPart {
                value,
                ignores_case: source.columns[column].ignores_case,
            });
        let fingerprint = hasher.fingerprint([], parts);

        let (halves, _) = fingerprint.0.as_chunks();
        ScopeId(u128::from_be_bytes(halves[0]))
    }

    fn digits(self) -> String {
        format!("{:0RECORDED_DIGITS$x}", self.0 >> 64)
    }

    fn in_period(self, period: Period) -> ScopeId {
        let seed = (self.0 >> 64) as u64;
        ScopeId(xxh3_128_with_seed(period.to_string().as_bytes(), seed))
    }
}

/// A scope's place among the sorted scopes of a batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ScopeIndex(pub u32);

/// The scopes of one batch. Call [`Scopes::sort`] after adding, and before asking.
#[derive(Default)]
pub struct Scopes {
    /// A source with periods and no `scope` has one, of no values.
    scopes: Vec<ScopeId>,
    /// The values of the scopes, unless there are too many.
    values: HashMap<ScopeId, Row>,
    periods: Vec<Period>,
}

impl Scopes {
    /// Adds what can be read of a line's scope and period.
    #[inline]
    pub fn add_line(&mut self, source: &Source, hasher: &mut Hasher, line: &Line) {
        let scope = &source.rules.scope;
        if !scope.is_empty() && line.can_read(scope.iter().copied()) {
            let values = scope.iter().map(|&column| line.row.get(column));
            self.add(source, hasher, values);
        }

        let date = source
            .window_column()
            .and_then(|column| line.row.get(column));
        if let Some(period) = date.and_then(|date| window::period_of(source, date)) {
            self.add_period(period);
        }
    }

    pub fn add<'a>(
        &mut self,
        source: &Source,
        hasher: &mut Hasher,
        values: impl Iterator<Item = Option<&'a str>> + Clone,
    ) {
        let id = ScopeId::of(source, hasher, values.clone());

        // A scope's rows mostly come one after the other.
        if self.scopes.last() == Some(&id) {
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
        self.scopes.push(id);
    }

    #[inline]
    fn add_period(&mut self, period: Period) {
        if let Err(position) = self.periods.binary_search(&period) {
            self.periods.insert(position, period);
        }
    }

    /// Adds the scopes and periods that a batch covers without having rows of them, and sorts all.
    pub fn add_given(&mut self, source: &Source, coverage: &Coverage) {
        let mut hasher = Hasher::default();

        for values in &coverage.added {
            self.add(source, &mut hasher, values.iter().map(Option::as_deref));
        }
        for date in &coverage.periods {
            if let Some(period) = window::period_of(source, date) {
                self.add_period(period);
            }
        }
        if source.has_scopes() && source.rules.scope.is_empty() {
            self.add(source, &mut hasher, std::iter::empty());
        }
        self.sort();
    }

    pub fn merge(&mut self, other: Scopes) {
        self.scopes.extend(other.scopes);
        self.values.extend(other.values);
        for period in other.periods {
            self.add_period(period);
        }
    }

    /// Sorts the scopes, and merges repeats.
    pub fn sort(&mut self) {
        self.scopes.sort_unstable();
        self.scopes.dedup();
    }

    /// The scope of a row with these values in the columns of `scope`, and this one in the window's.
    #[inline]
    pub fn find<'a>(
        &self,
        source: &Source,
        hasher: &mut Hasher,
        values: impl Iterator<Item = Option<&'a str>>,
        date: Option<&str>,
    ) -> Option<ScopeIndex> {
        let mut position = 0;
        if !source.rules.scope.is_empty() {
            let id = ScopeId::of(source, hasher, values);
            position = self.scopes.binary_search(&id).ok()?;
        }
        if source.period_length().is_some() {
            let period = window::period_of(source, date?)?;
            position = position * self.periods.len() + self.periods.binary_search(&period).ok()?;
        }
        Some(ScopeIndex(position as u32))
    }

    /// The periods, in ascending order.
    pub fn periods(&self) -> &[Period] {
        &self.periods
    }

    /// The distinct values of the scope's column at `position`, unless they are too many.
    pub fn values_of_column(&self, position: usize) -> Option<Vec<Option<&str>>> {
        if self.scopes.len() > MOST_LISTED || self.values.len() < self.scopes.len() {
            return None;
        }

        let mut values: Vec<_> = self.values.values().map(|row| row.get(position)).collect();
        values.sort_unstable();
        values.dedup();
        Some(values)
    }

    /// For a message: `the scope store="a"`, or `the period 2024-03`.
    pub fn describe(&self, source: &Source, ScopeIndex(position): ScopeIndex) -> String {
        let periods = self.periods.len().max(1);
        let id = self.scopes[position as usize / periods];

        let name_value = |(&column, value): (&ColumnIndex, Option<&str>)| {
            let value = value.map_or("NULL".into(), quoted);
            format!("{}={value}", source.columns[column].name)
        };
        let scope = match self.values.get(&id) {
            Some(values) => {
                let named = source.rules.scope.iter().zip(values.iter()).map(name_value);
                format!("the scope {}", list(named))
            }
            None => "one scope".into(),
        };

        match self.periods.get(position as usize % periods) {
            Some(period) if source.rules.scope.is_empty() => format!("the period {period}"),
            Some(period) => format!("the period {period} of {scope}"),
            None => scope,
        }
    }

    /// The scopes and periods that an earlier batch's [recorded](Scopes::recorded) ones lack, if there are any.
    /// The result pairs each new scope with each new period, so it may include some pairs that the earlier batch had.
    pub fn beyond(&self, source: &Source, recorded: &str) -> Option<Scopes> {
        let (recorded, _) = recorded.as_bytes().as_chunks::<RECORDED_DIGITS>();
        let is_new = |id: ScopeId| {
            recorded
                .binary_search_by(|digits| digits[..].cmp(id.digits().as_bytes()))
                .is_err()
        };
        let mut beyond = Scopes::default();

        for &id in &self.scopes {
            let mut new_periods = self.periods.clone();
            new_periods.retain(|&period| is_new(id.in_period(period)));

            if !new_periods.is_empty() || (source.period_length().is_none() && is_new(id)) {
                beyond.scopes.push(id);
                if let Some(values) = self.values.get(&id) {
                    beyond.values.insert(id, values.clone());
                }
            }
            for period in new_periods {
                beyond.add_period(period);
            }
        }
        (!beyond.scopes.is_empty()).then_some(beyond)
    }

    /// As the ledger's `scopes`.
    pub fn recorded(&self, source: &Source) -> String {
        let mut ids = self.scopes.clone();
        if source.period_length().is_some() {
            let in_each_period =
                |id: ScopeId| self.periods.iter().map(move |&period| id.in_period(period));
            ids = ids.into_iter().flat_map(in_each_period).collect();
            ids.sort_unstable();
        }

        ids.into_iter().map(ScopeId::digits).collect()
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

/// Among a source's loads, the newest one of the scope that has gone longest without any.
pub fn stalest<'a>(source: &Source, mut loads: Vec<&'a Entry>) -> Option<&'a Entry> {
    loads.sort_by_key(|load| Reverse(load.place_in_history()));
    let mut stalest = *loads.first()?;

    // A calendar period that has passed is not expected again.
    if source.period_length().is_some() {
        return Some(stalest);
    }

    let mut delivered = HashSet::new();
    for load in loads {
        let Some(scopes) = &load.scopes else {
            break;
        };
        let known = delivered.len();
        delivered.extend(scopes.as_bytes().chunks(RECORDED_DIGITS));
        if delivered.len() > known {
            stalest = load;
        }
    }
    Some(stalest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Model;

    fn recorded(stores: &[&str]) -> String {
        let model = Model::from_yaml(
            "{ sources: { s: { delivery: snapshot, scope: store, columns: { store: text } } },
               hubs: { store: { key: store, from: s, ignore_case: true } } }",
        )
        .unwrap();
        let mut scopes = Scopes::default();

        for &store in stores {
            let values = std::iter::once(Some(store));
            scopes.add(&model.sources[0], &mut Hasher::default(), values);
        }

        scopes.sort();
        scopes.recorded(&model.sources[0])
    }

    #[test]
    fn spellings_of_one_key_are_one_scope() {
        let scopes = recorded(&["north", "south", "NORTH"]);

        assert_eq!(scopes, recorded(&["south", "north"]));
        assert_eq!(scopes.len(), 2 * RECORDED_DIGITS);
    }

    #[test]
    fn batches_overlap_if_they_share_a_scope_or_one_covers_all() {
        let both = recorded(&["north", "south"]);
        let south = recorded(&["south"]);
        let east = recorded(&["east"]);

        assert!(overlap(Some(&both), Some(&south)));
        assert!(!overlap(Some(&both), Some(&east)));
        assert!(overlap(None, Some(&east)));
    }
}
