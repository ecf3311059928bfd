//! Erasing in what has left the model.
//!
//! The erasure works with a model that has the former sources, columns and raw tables again, as far as the
//! vault has recorded them. This file sees to the rest, or names it.

use std::collections::BTreeSet;

use super::traces::{Erasing, Traces};
use crate::engine::Engine;
use crate::engine::restate::conversion_of;
use crate::error::Result;
use crate::model::{Ident, Model};
use crate::store::schema::{self, Catalog, Shape};
use crate::store::{LeftOutDimension, rows, summary};

/// The engine for all that the vault stores.
pub fn widen(engine: &Engine, catalog: &Catalog) -> Engine {
    let mut model = engine.model().with_former_columns();

    let left_out = schema::recorded_elements(&model, catalog);
    model.elements.extend(left_out);
    engine.with_model(model)
}

/// Returns how many rows it has changed in each table. The raw tables must have been restated.
pub fn erase_in_tables(
    erasing: Erasing,
    catalog: &Catalog,
    traces: &mut Traces,
) -> Result<Vec<(String, u64)>> {
    let model = erasing.engine.model();

    let mut changed = Vec::new();

    for (table, shape) in catalog.left_out(model) {
        let is_reached = if !shape.is_derived() {
            !shape.may_have_personal_values(model)
        } else if shape.is_summary() {
            // Any group may be a person's. The summary is computed anew if it returns.
            changed.push((
                table.clone(),
                summary::clear(erasing.txn, &Ident::stored(table))?,
            ));
            true
        } else if shape.is_disposable() {
            // A PIT or bridge has no values, but may have a hash key that was made from one.
            let vanished = Vec::from_iter(traces.vanished.iter().copied());
            !rows::has_any_hash_key(erasing.txn, &Ident::stored(table), &vanished)?
        } else if catalog.alteration(table, shape).is_none()
            && let Some(rows) = erase_in_dimension(erasing, &Ident::stored(table), shape, traces)?
        {
            changed.push((table.clone(), rows));
            !has_derived_values(model, shape)
        } else {
            false
        };

        if !is_reached {
            traces.unreached.insert(format!(
                "the table {table}, which you can put back into the model or `rawvault drop`"
            ));
        }
    }
    Ok(changed)
}

/// Blanks the personal values of a dimension that has left the model. It is computed anew if it returns. Returns
/// `None` if its keys are no longer those of its hub.
fn erase_in_dimension(
    erasing: Erasing,
    table: &Ident,
    shape: &Shape,
    traces: &Traces,
) -> Result<Option<u64>> {
    let model = erasing.engine.model();
    let columns = shape.personal_attributes(|name| is_personal(model, name));
    let mut hubs = model.elements.iter().filter(|element| element.is_hub());

    let Some(hub) = hubs.find(|hub| shape.shares_hash_key_of(hub)) else {
        return Ok((columns.is_empty() && traces.vanished.is_empty()).then_some(0));
    };
    if shape
        .column(&hub.hk)
        .is_none_or(|column| column.ty != hub.hk_type().to_string())
    {
        return Ok(None);
    }

    let keys = traces.hub_keys.get(&hub.table).cloned().unwrap_or_default();
    let gone = rows::absent_keys(erasing.txn, hub, keys.iter().copied())?;
    let left_out = LeftOutDimension {
        table,
        hub,
        sk: &Ident::stored(&shape.columns[0].name),
    };

    let rows = left_out.remove(erasing.txn, &Vec::from_iter(gone))?
        + left_out.blank(erasing.txn, &columns, &Vec::from_iter(keys))?;
    let is_reached = columns.is_empty() || !left_out.has_orphans(erasing.txn)?;
    Ok(is_reached.then_some(rows))
}

/// Nothing says whose values a derived source's columns hold.
fn has_derived_values(model: &Model, dimension: &Shape) -> bool {
    let is_derived = |name: &str| {
        let mut sources = model.derived_sources().into_iter();
        sources.any(|source| source.column_once_named(name).is_some())
    };

    !dimension.personal_attributes(is_derived).is_empty()
}

fn is_personal(model: &Model, name: &str) -> bool {
    let mut sources = model.sources.iter();
    sources.any(|source| {
        source
            .column_once_named(name)
            .is_some_and(|column| source.is_personal(column))
    })
}

/// Names the journal's columns that have left the model, unless the vault knows whose values they have.
pub fn name_unknown_columns(erasing: Erasing, traces: &mut Traces) -> Result<()> {
    let Erasing {
        engine,
        txn,
        ledger,
        ..
    } = erasing;
    let model = engine.model();

    for journal in ledger.all_journals() {
        let Some(load) = ledger.load(journal.load_id) else {
            continue;
        };
        let source = model.source_of_load(&load.source);
        let unknown = model.columns_of_unknown_owners(&source);
        if unknown.is_empty() {
            continue;
        }

        let lacking = conversion_of(engine.model(), txn, load, journal)?.lacking;
        for column in unknown
            .into_iter()
            .filter(|column| !lacking.contains(column))
        {
            traces.unreached.insert(format!(
                "the column {}.{} in the journal, until the model has had it again, with `personal` if it is",
                source.name, source.columns[column].name
            ));
        }
    }
    Ok(())
}

/// Names the columns of a table's former source that are not personal, although today's source has them as personal.
pub fn name_unmarked_columns(erasing: Erasing, traces: &mut Traces) {
    let model = erasing.engine.model();

    for element in &model.elements {
        let loads = erasing.ledger.loads_of_former_sources(element);
        let former_sources = BTreeSet::from_iter(loads.map(|load| &load.source));
        let Some(today) = element
            .sources
            .first()
            .and_then(|name| model.source(name).ok())
        else {
            continue;
        };

        for former in former_sources
            .into_iter()
            .map(|name| model.source_of_load(name))
        {
            let columns = today
                .columns_of(element)
                .into_iter()
                .zip(former.columns_of(element));

            for (now, then) in columns.filter_map(|(now, then)| now.zip(then)) {
                if today.is_personal(now) && !former.is_personal(then) && !former.is_derived() {
                    traces.unreached.insert(format!(
                        "the versions that `{}` has given to {}, until the model has its column `{}` as `personal`",
                        former.name, element.table, former.columns[then].name
                    ));
                }
            }
        }
    }
}
