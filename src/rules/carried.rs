//! What a later "as before" may need of a row of the source, and no table shows.
//!
//! Those are the values of untracked and shared columns, all values after an event that went into
//! quarantine, and the key of a deleted row if an insert may yet complete a key change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::placeholders::LastValues;
use crate::index::ColumnIndex;
use crate::model::{Element, Model, Source, Tie};
use crate::value::{Row, UNCHANGED};

/// It is stored beside the row's position. Its JSON is part of the vault's format.
#[derive(Default, Serialize, Deserialize)]
pub struct Carried {
    is_live: bool,
    is_ahead: bool,
    values: BTreeMap<String, Option<String>>,
}

/// Whether a table has one row for each row of the source.
pub fn has_row_values(source: &Source, element: &Element) -> bool {
    let traits = element.traits();

    traits.notices_absence && !traits.has_members && source.tie(element) != Tie::Shared
}

/// The columns that some table takes, and that none keeps up to date for each row of the source.
pub fn always_carried(model: &Model, source: &Source) -> Vec<ColumnIndex> {
    let mut taken = Vec::new();
    let mut kept = Vec::new();

    for element in model.fed_by(source) {
        let columns = source.columns_of(element);
        taken.extend(columns.iter().flatten());

        if has_row_values(source, element) {
            let fields = element
                .identifying_fields()
                .iter()
                .chain(element.tracked.iter().copied());
            kept.extend(fields.filter_map(|field| columns[field]));
        }
    }

    let is_carried = |column: &ColumnIndex| {
        source.is_payload(*column) && taken.contains(column) && !kept.contains(column)
    };
    source.columns.keys().filter(is_carried).collect()
}

impl Carried {
    /// `columns` are those that are [`always_carried`].
    pub fn new(source: &Source, columns: &[ColumnIndex], last: Option<&LastValues>) -> Carried {
        let Some(last) = last else {
            return Carried::default();
        };

        let is_carried = |&column: &ColumnIndex| {
            if last.is_ahead {
                source.is_payload(column)
            } else {
                columns.contains(&column) && last.values.get(column) != Some(UNCHANGED)
            }
        };

        let mut carried = Carried {
            is_live: last.is_live,
            is_ahead: last.is_ahead,
            values: BTreeMap::new(),
        };
        for column in source.columns.keys().filter(is_carried) {
            carried.set(source, column, last.values.get(column));
        }
        carried
    }

    pub fn set(&mut self, source: &Source, column: ColumnIndex, value: Option<&str>) {
        let name = source.columns[column].name.to_string();

        self.values.insert(name, value.map(String::from));
    }

    /// Returns `None` for the empty text, which stands for no values.
    pub fn read(text: &str) -> Option<Carried> {
        serde_json::from_str(text).ok()
    }

    pub fn text(&self) -> String {
        if self.values.is_empty() {
            return String::new();
        }

        serde_json::to_string(self).expect("texts are valid JSON")
    }

    pub fn identity(&self, source: &Source) -> Row {
        let value =
            |&column: &ColumnIndex| self.values.get(&*source.columns[column].name)?.as_deref();

        source.identity().iter().map(value).collect()
    }

    /// Its values are newer than those that the tables have given.
    pub fn add_to(&self, source: &Source, last: &mut LastValues) {
        last.is_live |= self.is_live;
        last.is_ahead = self.is_ahead;

        for (index, column) in source.columns.iter_enumerated() {
            let Some(value) = self.values.get(&*column.name) else {
                continue;
            };

            // The column may have another type by now.
            let value = value
                .as_deref()
                .map(|own| column.ty.canonical(own).unwrap_or(UNCHANGED.into()));
            last.values.set(index, value.as_deref());
        }
    }
}
