//! What the ledger keeps of how a batch spelled its values.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::value::Convention;

/// For each column, or with several inputs each `input.column`. Its JSON is part of the vault's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Habits(pub BTreeMap<String, ColumnHabits>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnHabits {
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub conventions: BTreeSet<Convention>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub currencies: BTreeSet<String>,
}

impl Habits {
    pub fn add(&mut self, column: &str, habits: &ColumnHabits) {
        if *habits == ColumnHabits::default() {
            return;
        }

        let known = self.0.entry(column.into()).or_default();
        known.conventions.extend(&habits.conventions);
        known.currencies.extend(habits.currencies.iter().cloned());
    }
}

impl<'a> FromIterator<&'a Habits> for Habits {
    fn from_iter<I: IntoIterator<Item = &'a Habits>>(all: I) -> Self {
        let mut joined = Habits::default();

        for (column, habits) in all.into_iter().flat_map(|by_column| &by_column.0) {
            joined.add(column, habits);
        }
        joined
    }
}
