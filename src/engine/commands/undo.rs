//! Taking a load back.

use std::time::Instant;

use crate::engine::handle::Engine;
use crate::engine::record::{commit, new_entry, record};
use crate::engine::restate::{self, Revision};
use crate::engine::{migration, outdated_keys};
use crate::error::{Error, Result};
use crate::ledger::{Action, Entry, Ledger, LoadId};
use crate::model::{Element, Model};
use crate::rules::restatement::withdrawable;
use crate::store::{Access, Txn, ledger, locks};

/// The entry of a load that stands, and whose tables the model has.
pub fn undoable(engine: &Engine, load_id: LoadId) -> Result<Entry> {
    // On Citus a reader would wait for the running loads here, and the undo would lose its turn.
    let ledger = match engine.store.open(Access::Write)? {
        Some(txn) => ledger::all(&txn, engine.model())?,
        None => Ledger::default(),
    };

    withdrawable_by_hand(engine.model(), &ledger, load_id).cloned()
}

fn withdrawable_by_hand<'a>(
    model: &Model,
    ledger: &'a Ledger,
    load_id: LoadId,
) -> Result<&'a Entry> {
    let load = withdrawable(model, ledger, load_id)?;

    if let Ok(source) = model.source(&load.source) {
        source.check_is_not_derived()?;
    }
    Ok(load)
}

/// Returns the undo's own entry.
pub fn undo(engine: &Engine, load_id: LoadId, reason: Option<&str>) -> Result<Entry> {
    let _span = tracing::info_span!("undo").entered();
    let model = engine.model();
    let txn = migration::begin(engine)?;

    // The ledger says which tables to lock, and may change until they are.
    let elements = fed_elements(model, &ledger::all(&txn, engine.model())?, load_id);
    let tables = model.tables_behind(elements.iter().copied());
    locks::write(&txn, tables.iter().copied())?;

    let ledger = ledger::all(&txn, engine.model())?;
    withdrawable_by_hand(model, &ledger, load_id)?;
    if fed_elements(model, &ledger, load_id).len() != elements.len() {
        return Err(Error::unavailable(
            "a backfill has just changed this load; try again",
        ));
    }

    let entry = take_back(engine, &txn, &ledger, load_id, reason)?;
    commit(engine, txn, &entry, &tables)?;
    Ok(entry)
}

/// Undoes a load whose tables the transaction has locked, and records that.
pub(super) fn take_back(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    load_id: LoadId,
    reason: Option<&str>,
) -> Result<Entry> {
    let started = Instant::now();
    let model = engine.model();
    let load = withdrawable(model, ledger, load_id)?;

    if let Ok(source) = model.source(&load.source) {
        outdated_keys::check(engine, txn, ledger, source)?;
    }

    let mut entry = Entry {
        undoes: Some(load_id),
        rsrc: load.rsrc.clone(),
        ..new_entry(txn, Action::Undo, load.source.clone(), load.ldts, reason)?
    };

    let revision = Revision {
        entry: &entry,
        withdrawn: Some(load),
        changed_groups: Vec::new(),
    };
    let effects = restate::revise(
        engine,
        txn,
        ledger,
        revision,
        &format!("undoing {}", load.describe()),
    )?;
    record(engine, txn, &effects, &mut entry, started)?;
    Ok(entry)
}

/// The elements that a load has fed, with their parents.
fn fed_elements<'a>(model: &'a Model, ledger: &Ledger, load_id: LoadId) -> Vec<&'a Element> {
    let mut elements = Vec::new();

    for element in ledger
        .fed(load_id)
        .filter_map(|table| model.element_of_table(table))
    {
        elements.push(element);
        elements.extend(element.ancestors());
    }

    elements
}
