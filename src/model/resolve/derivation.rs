//! A source's `reads`, and what a derived source cannot have.

use super::entry::Entry;
use crate::error::{Result, list, suggest};
use crate::model::checked::Model;
use crate::model::ident::Ident;
use crate::model::query::SqlText;
use crate::model::source::Source;
use crate::model::spec::{self, Delivery, OnBadRow};

pub fn reads(entry: &Entry<spec::Source>) -> Result<Vec<Ident>> {
    let Entry { file, spec, .. } = *entry;
    let Some(names) = &spec.reads else {
        if spec.delivery.is_none() {
            return Err(entry.error("`delivery` is missing; write snapshot, delta or cdc, or list the vault's tables that it `reads`"));
        }
        return Ok(Vec::new());
    };
    if names.is_empty() || spec.query.is_none() {
        return Err(entry.error(
            "a derived source has a `query`, and `reads` lists its tables, such as [link_sale]",
        ));
    }

    let misfits = [
        ("delivery", spec.delivery() != Delivery::Snapshot),
        ("connection", spec.connection.is_some()),
        ("parameters", spec.parameters.is_some()),
        ("scope", spec.scope.is_some()),
        ("window", spec.window.is_some()),
        ("order_by", spec.order_by.is_some()),
        ("ldts", spec.ldts.is_some()),
        ("every", spec.every.is_some()),
        ("ready", spec.ready.is_some()),
        ("max_shrink", spec.max_shrink.is_some()),
        ("on_late", spec.on_late.is_some()),
        ("on_bad_row", spec.on_bad_row == Some(OnBadRow::Quarantine)),
    ];
    if let Some((key, _)) = misfits.into_iter().find(|&(_, is_given)| is_given) {
        return Err(entry.error(format!(
            "a derived source has a whole snapshot at each load date of the tables that it reads; remove `{key}`"
        )));
    }
    if let Some((column, _)) = spec.personal_columns().next() {
        return Err(file.error(
            column,
            "an erasure reaches a derived source through its inputs; remove `personal`",
        ));
    }

    file.distinct(names)?
        .iter()
        .map(|name| file.ident(name))
        .collect()
}

/// The model must have all of its tables.
pub fn check_all(model: &Model, entries: &[Entry<spec::Source>]) -> Result<()> {
    let sources = || {
        model
            .sources
            .iter()
            .zip(entries)
            .filter(|(source, _)| source.is_derived())
    };

    for (source, entry) in sources() {
        check_reads(model, source, entry)?;

        if let Some(function) = source
            .deriving_query()
            .and_then(|query| SqlText(&query.sql).unsteady_part())
        {
            return Err(entry.error(format!(
                "its query calls `{function}`, and so would give another past each time; write ${{ldts}} for the batch's date"
            )));
        }
    }

    let ordered = model.derived_sources();
    let unordered = Vec::from_iter(
        sources().filter(|(source, _)| ordered.iter().all(|known| known.name != source.name)),
    );
    match unordered.first() {
        Some((_, entry)) => Err(entry.error(format!(
            "a derived source cannot read what it feeds, and there is such a circle among {}; feed another table",
            list(unordered.iter().map(|(source, _)| format!("`{}`", source.name)))
        ))),
        None => Ok(()),
    }
}

fn check_reads(model: &Model, source: &Source, entry: &Entry<spec::Source>) -> Result<()> {
    let elements = model.elements.iter().filter(|element| !element.is_hub());
    let mut readable = Vec::from_iter(elements.map(|element| &element.table));
    readable.extend(model.summaries.iter().map(|summary| &summary.table));

    match source.reads.iter().find(|table| !readable.contains(table)) {
        Some(table) => Err(entry.error(format!(
            "`reads` takes the tables of links, satellites, references and summaries, and `{table}` is none; {}",
            suggest(table, readable)
        ))),
        None => Ok(()),
    }
}
