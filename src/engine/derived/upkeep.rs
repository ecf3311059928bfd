//! Which derived tables must follow a change, and from where.

use std::collections::BTreeMap;

use super::dimension;
use super::dimension_differences::BusinessKeys;
use super::instants::{due_instants, move_instants};
use crate::engine::effects::{Effects, TableEffects};
use crate::engine::handle::{Engine, Progress};
use crate::error::Result;
use crate::ledger::LoadId;
use crate::model::{Dimension, Ident, PitOrBridge};
use crate::rules::instants::wanted;
use crate::spill::Partitions;
use crate::store::{Txn, instants, ledger};
use crate::value::Ldts;

/// Brings the derived tables up to a command whose entry is not in the ledger yet. Returns the
/// rows written to each table that the command concerns.
pub fn follow(
    engine: &Engine,
    txn: &Txn,
    effects: &Effects,
    undone: Option<LoadId>,
) -> Result<BTreeMap<String, i64>> {
    let mut written = BTreeMap::new();

    for dimension in &engine.model().dimensions {
        if let Some(rows) = follow_in_dimension(engine, txn, dimension, effects)? {
            written.insert(dimension.table.to_string(), rows as i64);
        }
    }
    for table in engine.model().pits_and_bridges() {
        if let Some(rows) = follow_in_instants(engine, txn, table, effects, undone)? {
            written.insert(table.table().to_string(), rows as i64);
        }
    }

    Ok(written)
}

/// Computes a derived table from the vault's whole history. Returns the rows written.
pub fn rebuild(engine: &Engine, txn: &Txn, name: &Ident) -> Result<u64> {
    let _span = tracing::info_span!("rebuild", table = %name).entered();
    let model = engine.model();
    let workspace = &engine.workspace;
    let mut written = 0;

    for dimension in model.dimensions.iter().filter(|own| own.table == *name) {
        let keys = dimension::all_keys(txn, workspace, dimension)?;
        written += dimension::reconcile(txn, workspace, dimension, &keys, BusinessKeys::Recheck)?;
    }

    for table in model.pits_and_bridges().filter(|own| own.table() == name) {
        let stored = instants::stored(txn, table)?;
        let due = due_instants(txn, table)?;
        written += move_instants(txn, table, &stored, &due, Some(Ldts::GHOST))?;
    }

    Ok(written)
}

fn follow_in_dimension(
    engine: &Engine,
    txn: &Txn,
    dimension: &Dimension,
    effects: &Effects,
) -> Result<Option<u64>> {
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

    let mut changed = Vec::new();
    for satellite in satellites {
        changed.extend(satellite.added.iter().chain(&satellite.removed));
    }
    changed.extend(hub.iter().flat_map(|hub| &hub.removed));

    let keys = Partitions::new(&engine.workspace, 1);
    let mut writer = keys.writer();
    for rows in changed {
        rows.peek_all(|record| writer.push(&record.hash_key(), |_| ()))?;
    }
    writer.finish()?;

    dimension::reconcile(txn, &engine.workspace, dimension, &keys, business_keys).map(Some)
}

fn follow_in_instants(
    engine: &Engine,
    txn: &Txn,
    derived: PitOrBridge,
    effects: &Effects,
    undone: Option<LoadId>,
) -> Result<Option<u64>> {
    let inputs = effects_on(effects, derived.inputs());
    if inputs.is_empty() {
        return Ok(None);
    }

    let table = derived.table();
    let _span = tracing::info_span!("instants", %table).entered();
    (engine.progress)(Progress::Writing { table });

    let before = due_instants(txn, derived)?;

    let mut load_dates = ledger::load_dates(txn, derived.inputs(), undone)?;
    load_dates.extend(inputs.iter().flat_map(|input| &input.load_dates));
    let after = wanted(derived.instants(), &load_dates);

    let changed_from = inputs.iter().filter_map(|input| input.changed_from).min();
    move_instants(txn, derived, &before, &after, changed_from).map(Some)
}

fn effects_on<'e, 'a>(
    effects: &'e Effects<'a>,
    tables: impl Iterator<Item = &'e Ident>,
) -> Vec<&'e TableEffects<'a>> {
    tables
        .filter_map(|table| effects.tables.get(table))
        .collect()
}
