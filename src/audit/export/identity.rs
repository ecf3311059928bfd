//! What tells one row of a source from another. Unless the source has a `key`, its tables must show it.

use super::tables::{self, Untracked};
use crate::index::{ColumnIndex, FieldIndex};
use crate::model::{Element, Model, SetRule, Source};
use crate::rules::cdc::deletes_from;
use crate::rules::source_rows::Identity;

pub fn identity(model: &Model, source: &Source) -> Identity {
    if source.stream().is_some() {
        let is_set_of_batch =
            |own: &Element| deletes_from(source, own) && own.set_rule() == Some(SetRule::Batch);

        return Identity {
            columns: source.identity().to_vec(),
            is_set_of_batch: model.fed_by(source).any(is_set_of_batch),
        };
    }

    if !source.key.is_empty() {
        return Identity {
            columns: source.key.clone(),
            is_set_of_batch: false,
        };
    }

    let Some(grain) = grain(model, source) else {
        return Identity {
            columns: all_key_columns(model, source),
            is_set_of_batch: false,
        };
    };

    Identity {
        columns: group_columns(source, grain),
        is_set_of_batch: grain.set_rule() == Some(SetRule::Batch),
    }
}

/// The columns for which a table has one version at a time. A driving key's new partner ends the old one.
pub fn group_columns(source: &Source, element: &Element) -> Vec<ColumnIndex> {
    let fields: Vec<FieldIndex> = match element.driving_key() {
        [] => element.identifying_fields().iter().collect(),
        driving_key => driving_key.to_vec(),
    };
    let columns = source.columns_of(element);
    fields
        .into_iter()
        .filter_map(|field| columns[field])
        .collect()
}

/// The table that has a row for each row of the source.
fn grain<'a>(model: &'a Model, source: &'a Source) -> Option<&'a Element> {
    let tables = tables::choose(
        model,
        source,
        &all_key_columns(model, source),
        Untracked::Ignored,
    );
    tables.ok().map(|tables| tables[0])
}

fn all_key_columns(model: &Model, source: &Source) -> Vec<ColumnIndex> {
    let mut columns = Vec::new();

    for element in model.fed_by(source) {
        let of_fields = source.columns_of(element);
        columns.extend(
            element
                .business_key()
                .iter()
                .filter_map(|field| of_fields[field]),
        );
    }

    columns.retain(|&column| source.constant(column).is_none());
    columns.sort_unstable();
    columns.dedup();
    columns
}
