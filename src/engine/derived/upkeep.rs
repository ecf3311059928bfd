//! Which derived tables (dimensions, PITs, bridges and summaries) must follow a change, and from where.

use std::collections::{BTreeMap, BTreeSet};

use super::dimension::{self, Outdated};
use super::dimension_history::BusinessKeys;
use super::first_rows::FirstRows;
use super::instants::{Upkeep, build_all, due_instants, imports, load_dates, start_of_schedule};
use crate::engine::effects::{Effects, TableEffects};
use crate::engine::handle::{Engine, Progress};
use crate::error::Result;
use crate::hash::Tally;
use crate::ledger::Entry;
use crate::model::{Dimension, Ident, PitOrBridge, Summary};
use crate::rules::instants::wanted;
use crate::spill::Partitions;
use crate::store::{Builder, Txn, summary};

/// Brings the derived tables up to a command whose entry is not in the ledger yet. Returns the
/// rows written to each table that the command concerns.
pub fn follow(
    engine: &Engine,
    txn: &Txn,
    effects: &Effects,
    entry: &Entry,
) -> Result<BTreeMap<String, i64>> {
    let mut written = BTreeMap::new();

    for dimension in &engine.model().dimensions {
        if let Some(rows) = follow_in_dimension(engine, txn, dimension, effects, entry)? {
            written.insert(dimension.table.to_string(), rows as i64);
        }
    }
    for table in engine.model().pits_and_bridges() {
        if let Some(rows) = follow_in_instants(engine, txn, table, effects, entry)? {
            written.insert(table.table().to_string(), rows as i64);
        }
    }

    for summary in &engine.model().summaries {
        if let Some(link) = effects.tables.get(&summary.link.table) {
            let rows = follow_in_summary(engine, txn, summary, link)?;
            written.insert(summary.table.to_string(), rows as i64);
        }
    }

    Ok(written)
}

/// Builds the dimensions for which a first load has kept its rows. This reads no raw table, so the raw tables may still
/// be copies that wait to be swapped in.
pub fn build_first(
    engine: &Engine,
    txn: &Txn,
    builder: &Builder,
    effects: &mut Effects,
) -> Result<()> {
    for FirstRows {
        dimension,
        histories,
    } in std::mem::take(&mut effects.first_rows)
    {
        let _span = tracing::info_span!("dimension", table = %dimension.table).entered();
        let outdated = Outdated::FirstLoad {
            histories: &histories,
            builder,
        };

        let written = dimension::reconcile(engine, txn, dimension, outdated)?;
        effects
            .built_dimensions
            .insert(dimension.table.clone(), written);
    }
    Ok(())
}

/// Computes a derived table from the vault's whole history. Returns the rows written.
pub fn rebuild(engine: &Engine, txn: &Txn, name: &Ident) -> Result<u64> {
    let _span = tracing::info_span!("rebuild", table = %name).entered();
    let model = engine.model();

    let mut written = 0;

    for dimension in model
        .dimensions
        .iter()
        .filter(|dimension| dimension.table == *name)
    {
        written += dimension::reconcile(engine, txn, dimension, Outdated::All)?;
    }

    for table in model
        .pits_and_bridges()
        .filter(|table| table.table() == name)
    {
        written += build_all(txn, table, &due_instants(txn, model, table)?)?;
    }
    if let Some(summary) = model.summary_of_table(name) {
        written += summary::rebuild(txn, summary)?;
    }

    Ok(written)
}

fn follow_in_dimension(
    engine: &Engine,
    txn: &Txn,
    dimension: &Dimension,
    effects: &Effects,
    entry: &Entry,
) -> Result<Option<u64>> {
    if let Some(&written) = effects.built_dimensions.get(&dimension.table) {
        return Ok(Some(written));
    }

    let tables = dimension
        .satellites
        .iter()
        .map(|satellite| &satellite.table);
    let satellites = effects_on(effects, tables);

    // A hub's row that was replaced may spell its key differently.
    let hub = effects.tables.get(&dimension.hub.table);
    let hub = hub.filter(|hub| !hub.removed.is_empty());
    let business_keys = match hub {
        Some(_) => BusinessKeys::Recheck,
        None if satellites.is_empty() => return Ok(None),
        None => BusinessKeys::Trust,
    };

    let table = &dimension.table;
    let _span = tracing::info_span!("dimension", %table).entered();
    (engine.progress)(Progress::Writing { table });

    if satellites
        .iter()
        .any(|(_, satellite)| satellite.was_rebuilt)
    {
        return dimension::reconcile(engine, txn, dimension, Outdated::All).map(Some);
    }

    let mut changed = Vec::new();
    for (_, satellite) in satellites {
        changed.extend(satellite.added.iter().chain(&satellite.removed));
    }
    changed.extend(hub.iter().flat_map(|hub| &hub.removed));

    let keys = Partitions::new(&engine.workspace, 1);
    let mut writer = keys.writer();
    for rows in changed {
        rows.peek_all(|record| writer.push(&record.hash_key(), |_| ()))?;
    }
    writer.finish()?;

    let is_plain_load = effects.before.is_none() && business_keys == BusinessKeys::Trust;
    let outdated = if is_plain_load {
        Outdated::AfterLoad {
            keys: &keys,
            load: entry.load_id,
            ldts: entry.ldts,
        }
    } else {
        Outdated::Keys(&keys, business_keys)
    };
    dimension::reconcile(engine, txn, dimension, outdated).map(Some)
}

fn follow_in_instants(
    engine: &Engine,
    txn: &Txn,
    pit_or_bridge: PitOrBridge,
    effects: &Effects,
    entry: &Entry,
) -> Result<Option<u64>> {
    let inputs = effects_on(effects, pit_or_bridge.inputs());
    if inputs.is_empty() {
        return Ok(None);
    }

    let table = pit_or_bridge.table();
    let _span = tracing::info_span!("instants", %table).entered();
    (engine.progress)(Progress::Writing { table });

    let model = engine.model();
    let mut new_load_dates = load_dates(txn, model, pit_or_bridge, entry.undoes)?;
    new_load_dates.extend(inputs.iter().flat_map(|(_, input)| &input.load_dates));
    new_load_dates.extend(start_of_schedule(pit_or_bridge, entry));

    let upkeep = Upkeep {
        txn,
        table: pit_or_bridge,
        inputs,
        old_load_dates: load_dates(txn, model, pit_or_bridge, None)?,
        imported_until: imports(txn, model, pit_or_bridge)?
            .iter()
            .map(|import| import.ldts)
            .max(),
    };
    upkeep
        .move_to(&wanted(pit_or_bridge.instants(), &new_load_dates))
        .map(Some)
}

fn follow_in_summary(
    engine: &Engine,
    txn: &Txn,
    summary: &Summary,
    link: &TableEffects,
) -> Result<u64> {
    let table = &summary.table;
    let _span = tracing::info_span!("summary", %table).entered();
    (engine.progress)(Progress::Writing { table });

    if link.was_rebuilt {
        return summary::rebuild(txn, summary);
    }
    let changed = link
        .tallies
        .iter()
        .filter(|(_, tally)| **tally != Tally::default());
    let loads = BTreeSet::from_iter(changed.map(|(&load, _)| load));
    if loads.is_empty() {
        return Ok(0);
    }
    summary::renew(txn, summary, &loads)
}

fn effects_on<'e, 'a>(
    effects: &'e Effects<'a>,
    tables: impl Iterator<Item = &'e Ident>,
) -> Vec<(&'e Ident, &'e TableEffects<'a>)> {
    tables
        .filter_map(|table| effects.tables.get_key_value(table))
        .collect()
}
