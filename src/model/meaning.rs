//! How a column's values come about, in words that a rename does not change.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::derive::Derive;
use super::source::Source;
use crate::error::list;
use crate::index::ColumnIndex;

const LONGEST_FORMULA: usize = 1000;

impl Source {
    /// Such as `substring(code, 1, 3)`. A column that is read from the input is its first name.
    pub fn formula(&self, column: ColumnIndex) -> String {
        let mut formulas: BTreeMap<ColumnIndex, String> = BTreeMap::new();
        let formula_of = |formulas: &BTreeMap<_, String>, column: ColumnIndex| {
            let read = || self.columns[column].first_name().to_string();
            formulas.get(&column).cloned().unwrap_or_else(read)
        };

        // A derived column stands after those that it needs.
        for (derived, derive) in &self.derived {
            let needs = list(
                derive
                    .needs()
                    .iter()
                    .map(|&needed| formula_of(&formulas, needed)),
            );
            formulas.insert(*derived, shortened(formula(derive, &needs)));
        }

        formula_of(&formulas, column)
    }

    /// The name and the formula of each derived column.
    pub fn formulas(&self) -> BTreeMap<String, String> {
        let named_formula = |&(column, _): &(ColumnIndex, Derive)| {
            (self.columns[column].name.to_string(), self.formula(column))
        };
        self.derived.iter().map(named_formula).collect()
    }

    /// The formulas of a key's columns, with the kind of each value that goes into them.
    pub fn typed_formula(&self, key: &[ColumnIndex]) -> String {
        let formulas = list(key.iter().map(|&column| self.formula(column)));
        let ingredients = self.ingredients(key.iter().copied()).into_iter();

        format!(
            "{formulas} of {}",
            list(ingredients.map(|column| self.kind_of(column)))
        )
    }

    /// A column's type, as far as that decides how its values are spelled and sorted.
    pub fn kind_of(&self, column: ColumnIndex) -> String {
        let column = &self.columns[column];

        if column.ty.is_number() {
            format!("{} as a number", column.first_name())
        } else {
            format!("{} as {}", column.first_name(), column.ty)
        }
    }

    /// These columns, and all that they are worked out from, in the order of their first names.
    pub fn ingredients(&self, columns: impl Iterator<Item = ColumnIndex>) -> Vec<ColumnIndex> {
        let mut found = BTreeSet::from_iter(columns);

        for (column, derive) in self.derived.iter().rev() {
            if found.contains(column) {
                found.extend(derive.needs());
            }
        }

        let mut found = Vec::from_iter(found);
        found.sort_by_key(|&column| self.columns[column].first_name());
        found
    }
}

fn formula(derive: &Derive, needs: &str) -> String {
    match derive {
        Derive::Constant(value) => format!("constant({})", json!(value)),
        Derive::Concat { separator, .. } => format!("concat({needs}, {})", json!(separator)),
        Derive::Substring {
            start,
            length: Some(length),
            ..
        } => format!("substring({needs}, {start}, {length})"),
        Derive::Substring { start, .. } => format!("substring({needs}, {start})"),
        Derive::Coalesce(_) => format!("coalesce({needs})"),
        Derive::Upper(_) => format!("upper({needs})"),
        Derive::Lower(_) => format!("lower({needs})"),
    }
}

/// Formulas that build on each other can double at each step, so a long one becomes its digest.
fn shortened(formula: String) -> String {
    if formula.len() <= LONGEST_FORMULA {
        return formula;
    }
    format!(
        "formula({:032x})",
        xxhash_rust::xxh3::xxh3_128(formula.as_bytes())
    )
}
