//! Telling a reader that an empty value may have been erased.

use std::collections::BTreeSet;

use crate::error::{Result, list};
use crate::ledger::Entry;
use crate::model::{Element, Model, Source};
use crate::rules::erasure::is_token;
use crate::store::{Txn, erasure};
use crate::value::Row;

/// For an answer that shows a source's rows. `entries` are all of the ledger's.
pub fn notes_on_source<'a>(
    source: &Source,
    entries: impl Iterator<Item = &'a Entry>,
) -> Vec<String> {
    let erasures = entries.filter_map(|entry| entry.erasure.as_ref());
    let hubs: BTreeSet<&str> = erasures.map(|erasure| erasure.hub.as_str()).collect();

    let note = |hub: &str| {
        let person = source.persons.iter().find(|person| *person.label == *hub)?;

        Some(format!(
            "for some keys of {}, the values of {} were erased; they are NULL or a token here",
            person.hub,
            list(source.personal_columns(hub))
        ))
    };
    hubs.into_iter().filter_map(note).collect()
}

/// For an answer about one key.
pub fn note_on_key(model: &Model, txn: &Txn, hub: &Element, key: &Row) -> Result<Option<String>> {
    let columns = model
        .sources
        .iter()
        .flat_map(|source| source.personal_columns(&hub.name));
    let columns = list(BTreeSet::from_iter(columns));
    if columns.is_empty() {
        return Ok(None);
    }

    let has_token = hub
        .fields
        .iter()
        .zip(key.iter())
        .any(|(field, part)| part.is_some_and(|part| is_token(field.ty, part)));
    Ok(match erasure::keys(txn)?.erased_by(hub, key) {
        Some(entry) => Some(format!(
            "this key's values of {columns} were erased, by entry {entry}"
        )),
        None if has_token => Some(format!("this key's values of {columns} were erased")),
        None => None,
    })
}
