//! What gives a raw table's keys and values their meaning, besides its own columns.
//!
//! All of it is recorded under first names, so a rename changes none of it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::list;
use crate::index::{ColumnIndex, FieldIndex, FieldRange};
use crate::model::{Element, Model, Source};
use crate::rules::routing::Route;
use crate::value::Type;

/// Its JSON is part of the vault's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meaning {
    /// How each source works out each key and column. It stays when a source no longer feeds the table. The wording
    /// of its keys is part of the format too, since stored formulas are found by it.
    pub formulas: BTreeMap<String, String>,
    /// The type of each `source.column` that goes into those, or that has ordered a source's rows.
    pub types: BTreeMap<String, String>,
    /// The ones that have ordered rows.
    pub order_columns: BTreeSet<String>,
    /// The ones that are trimmed, because some table takes them as a key.
    pub trimmed_columns: BTreeSet<String>,
    /// For a hub: each source, with each way in which its rows name a key.
    pub feeds: BTreeSet<(String, String)>,
    pub sources: Vec<String>,
    /// The sources that its own `from` names.
    pub from: Vec<String>,
    pub roles: Vec<RoleMeaning>,
    /// The field that stores the source's `order_by`.
    pub order_field: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleMeaning {
    pub key: Vec<String>,
    pub is_optional: bool,
}

impl Meaning {
    pub fn of(model: &Model, element: &Element) -> Meaning {
        let first_name = |field: FieldIndex| element.fields[field].first_name().to_string();
        let roles = element.roles().iter().map(|role| RoleMeaning {
            key: role.fields.iter().map(first_name).collect(),
            is_optional: role.is_optional,
        });
        let mut meaning = Meaning {
            roles: roles.collect(),
            order_field: element.order().map(first_name),
            ..Meaning::default()
        };

        for source in &model.sources {
            if element.sources.contains(&source.name) {
                meaning.add_source(model, source, element);
            }
        }
        meaning.sources.sort();
        meaning.from.sort();
        meaning
    }

    /// Keeps what the `earlier` meaning says of sources and columns that the table no longer takes. Their
    /// batches are still part of its history.
    pub fn carry_over(&mut self, earlier: &Meaning, model: &Model) {
        for (name, formula) in &earlier.formulas {
            self.formulas
                .entry(name.clone())
                .or_insert_with(|| formula.clone());
        }

        for (name, ty) in &earlier.types {
            let today = find_column(model, name).map(|(source, column)| source.columns[column].ty);
            self.types.insert(
                name.clone(),
                today.as_ref().map_or(ty.clone(), Type::to_string),
            );
        }
        self.order_columns
            .extend(earlier.order_columns.iter().cloned());
    }

    fn add_source(&mut self, model: &Model, source: &Source, element: &Element) {
        let name = source.first_name().to_string();

        self.sources.push(name.clone());
        if element.from.contains(&source.name) {
            self.from.push(name.clone());
        }

        if element.is_hub() {
            for feed in Route::direct(model, source, |fed| fed.table == element.table).feeds {
                let key = feed
                    .columns
                    .iter()
                    .flatten()
                    .map(|&column| source.formula(column));
                self.feeds.insert((name.clone(), list(key)));
            }
        }

        // A link or satellite records the key that it gives to its hub.
        if !element.is_hub() || element.from.contains(&source.name) {
            self.add_fields(source, element);
        }
        if !element.stores_only_keys() {
            self.add_order(source);
        }
    }

    fn add_fields(&mut self, source: &Source, element: &Element) {
        self.add_formula(source, element, "the key", element.business_key());

        for field in element.payload().iter() {
            let what = format!("`{}`", element.fields[field].first_name());
            self.add_formula(
                source,
                element,
                &what,
                FieldRange::new(field.0..field.0 + 1),
            );
        }

        let columns = source.columns_of(element);
        for column in element.payload().iter().filter_map(|field| columns[field]) {
            if source.columns[column].is_key && source.columns[column].ty == Type::Text {
                self.trimmed_columns.insert(full_name(source, column));
            }
        }
    }

    fn add_formula(&mut self, source: &Source, element: &Element, what: &str, fields: FieldRange) {
        let columns = source.columns_of(element);
        let mut parts = Vec::new();

        for field in fields.iter() {
            // The journal has the values of a column that has left the model, whatever they came from.
            let Some(column) = columns[field].filter(|&column| !source.columns[column].is_former)
            else {
                return;
            };

            let case = if element.ignores_case(field) {
                " in any case"
            } else {
                ""
            };
            parts.push(source.formula(column) + case);
            self.add_types(source, column);
        }

        let name = format!("{what} from source `{}`", source.first_name());
        self.formulas.insert(name, list(parts));
    }

    fn add_order(&mut self, source: &Source) {
        for &column in &source.rules.order.columns {
            let name = full_name(source, column);

            self.formulas
                .insert(format!("the order `{name}`"), source.formula(column));
            self.order_columns.insert(name);
            self.add_types(source, column);
        }

        if source.stream().is_some() {
            let name = format!("`operation.of` of source `{}`", source.first_name());
            let parts = source
                .identity()
                .iter()
                .map(|&column| source.formula(column));
            self.formulas.insert(name, list(parts));
        }
    }

    fn add_types(&mut self, source: &Source, column: ColumnIndex) {
        for ingredient in source.ingredients([column].into_iter()) {
            let ty = source.columns[ingredient].ty.to_string();
            self.types.insert(full_name(source, ingredient), ty);
        }
    }
}

fn full_name(source: &Source, column: ColumnIndex) -> String {
    format!(
        "{}.{}",
        source.first_name(),
        source.columns[column].first_name()
    )
}

/// The model's column for one of the names in [`Meaning::types`].
pub fn find_column<'a>(model: &'a Model, full_name: &str) -> Option<(&'a Source, ColumnIndex)> {
    let (source, column) = full_name.split_once('.')?;
    let source = model
        .sources
        .iter()
        .find(|known| **known.first_name() == *source)?;

    Some((source, source.column_once_named(column)?))
}
