//! What tells one row of a source from another. Unless the source has a `key`, its tables must show it.

use std::collections::BTreeSet;

use super::tables::{self, Untracked};
use crate::error::{Error, Result, list};
use crate::index::{ColumnIndex, FieldIndex};
use crate::ledger::Ledger;
use crate::model::{Element, Model, SetRule, Source};
use crate::rules::cdc::deletes_from;
use crate::rules::source_rows::Identity;

pub fn identity(model: &Model, source: &Source) -> Identity {
    if source.stream().is_some() {
        let is_set_of_batch = |element: &Element| {
            deletes_from(source, element) && element.set_rule() == Some(SetRule::Batch)
        };

        return Identity {
            columns: source.identity().to_vec(),
            is_set_of_batch: model.fed_by(source).any(is_set_of_batch),
        };
    }

    if !source.key.is_empty() {
        let is_set_of_key = |element: &Element| {
            let columns = BTreeSet::from_iter(group_columns(source, element));
            element.set_rule() == Some(SetRule::Batch)
                && columns == source.key.iter().copied().collect()
        };

        return Identity {
            columns: source.key.clone(),
            is_set_of_batch: model.fed_by(source).any(is_set_of_key),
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

/// Refuses an export with `--known-at` if the identity comes from a table that is newer than that
/// entry. Such a table must not change which rows have replaced which.
pub fn check_was_the_same(model: &Model, source: &Source, ledger: &Ledger) -> Result<()> {
    if source.stream().is_some() || source.is_full_snapshot() || !source.key.is_empty() {
        return Ok(());
    }
    let Some(grain) = grain(model, source) else {
        return Ok(());
    };

    let loads = Vec::from_iter(ledger.standing().filter(|load| load.source == *source.name));
    let was_there = |element: &Element| {
        loads
            .iter()
            .any(|load| ledger.has_fed(load.load_id, &element.table))
    };
    let key = group_columns(source, grain);
    let is_alike = |element: &Element| {
        group_columns(source, element) == key && element.set_rule() == grain.set_rule()
    };
    if loads.is_empty()
        || model
            .fed_by(source)
            .any(|element| was_there(element) && is_alike(element))
    {
        return Ok(());
    }

    let doubt = format!(
        "{} tells the rows of `{}` apart in a way that no table did at that entry",
        grain.table, source.name
    );
    let older_keys = model
        .fed_by(source)
        .filter(|element| was_there(element) && !element.is_hub())
        .map(|element| group_columns(source, element));
    let longest_older_key = older_keys.max_by_key(Vec::len).unwrap_or(key);
    Err(ask_for_key(source, &doubt, &[&longest_older_key]))
}

/// The refusal of an export whose rows depend on what the source's key is.
pub fn ask_for_key(source: &Source, doubt: &str, candidates: &[&[ColumnIndex]]) -> Error {
    let example = |columns: &&[ColumnIndex]| {
        let names = columns.iter().map(|&column| &source.columns[column].name);
        format!("[{}]", list(names))
    };
    let examples = Vec::from_iter(candidates.iter().map(example));

    Error::usage(format!(
        "{doubt}; give the source `key: [columns]` with what tells its rows apart, such as {}",
        examples.join(" or ")
    ))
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
