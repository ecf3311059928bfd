//! What tells one row of a source from another. A model does not say so outright, but its tables
//! show it.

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

    let Some(grain) = grain(model, source) else {
        return Identity {
            columns: all_key_columns(model, source),
            is_set_of_batch: false,
        };
    };

    // A driving key has one partner at a time, so a new partner is a change of the same row.
    let fields: Vec<FieldIndex> = match grain.driving_key() {
        [] => grain.identifying_fields().iter().collect(),
        driving_key => driving_key.to_vec(),
    };
    let columns = source.columns_of(grain);

    Identity {
        columns: fields
            .into_iter()
            .filter_map(|field| columns[field])
            .collect(),
        is_set_of_batch: grain.set_rule() == Some(SetRule::Batch),
    }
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
