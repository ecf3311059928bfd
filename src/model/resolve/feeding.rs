//! What a source learns from the elements that it feeds.

use std::sync::Arc;

use super::entry::Entry;
use super::{reporting, stream};
use crate::error::Result;
use crate::index::FieldIndex;
use crate::model::element::Element;
use crate::model::ident::Ident;
use crate::model::source::Source;
use crate::model::spec;
use crate::model::traits::Storage;

pub fn complete(
    source: &mut Source,
    entry: &Entry<spec::Source>,
    elements: &[Arc<Element>],
) -> Result<()> {
    let mut fed = elements.to_vec();
    fed.retain(|element| element.sources.contains(&source.name));
    if fed.is_empty() {
        return Err(entry.error(format!(
            "source `{0}` feeds nothing; name it in a hub, link or satellite, by `from: {0}`",
            source.name
        )));
    }

    mark_key_columns(source, &fed);
    stream::complete(source, entry, &fed)?;
    reporting::add_checks(source, entry)?;

    // The rest is about deletions, which only some tables record.
    fed.retain(|element| element.traits().notices_absence);

    for element in &fed {
        check_coverage_columns(source, entry, element)?;
    }

    Ok(())
}

fn mark_key_columns(source: &mut Source, fed: &[Arc<Element>]) {
    for element in fed {
        source.mark_key_of(element);
    }

    for &column in &source.rules.scope {
        source.columns[column].is_key = true;
    }
}

/// A partial snapshot deletes only inside its scope and window. So a table must be able to tell
/// which of its rows lie there.
fn check_coverage_columns(
    source: &Source,
    entry: &Entry<spec::Source>,
    element: &Element,
) -> Result<()> {
    let mut names = source
        .coverage_columns()
        .map(|column| &source.columns[column].name);
    let Some(name) = names.find(|name| !has_reliable_field(element, name)) else {
        return Ok(());
    };

    let fix = if element.traits().has_members {
        "its parent's key"
    } else {
        "its `columns`"
    };
    Err(entry.error(format!(
        "{} `{}` cannot tell which of its rows lie inside this source's scope or window, because \
         it lacks `{name}`; add that to {fix}, or feed it from a second source with \
         `delivery: delta`",
        element.traits().name,
        element.name
    )))
}

/// Whether it stores this column with one value for each key, and keeps that up to date.
fn has_reliable_field(element: &Element, name: &Ident) -> bool {
    let is_reliable = |field: FieldIndex| {
        if element.business_key().contains(field) || element.storage() == Storage::Counters {
            return true;
        }

        // The members of a set may differ, and an untracked value may be out of date.
        !element.traits().has_members && element.tracked.contains(&field)
    };

    let mut fields = element.fields.iter_enumerated();
    fields.any(|(index, field)| field.name == *name && is_reliable(index))
}
