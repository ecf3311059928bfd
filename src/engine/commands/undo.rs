//! Taking a source's newest load back.

use std::time::Instant;

use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::migration;
use crate::engine::record::{commit, record};
use crate::error::{Error, Result};
use crate::ledger::{Action, Entry, Ledger, LoadId};
use crate::model::{Element, Model};
use crate::rules;
use crate::store::rows::Removal;
use crate::store::{Access, ledger, locks, quarantine};

/// The entry of a load that could be undone now.
pub fn undoable(engine: &Engine, load_id: LoadId) -> Result<Entry> {
    let ledger = match engine.store.open(Access::Read)? {
        Some(txn) => ledger::all(&txn)?,
        None => Ledger::default(),
    };

    rules::undo::undoable(engine.model(), &ledger, load_id).cloned()
}

/// Returns the undo's own entry.
pub fn undo(engine: &Engine, load_id: LoadId) -> Result<Entry> {
    let _span = tracing::info_span!("undo").entered();
    let started = Instant::now();
    let model = engine.model();
    let txn = migration::begin(engine)?;

    // The ledger says which tables to lock, and may change until they are.
    let elements = fed_elements(model, &ledger::all(&txn)?, load_id);
    let tables = model.tables_behind(elements.iter().copied());
    locks::write(&txn, tables.iter().copied())?;

    let ledger = ledger::all(&txn)?;
    let load = rules::undo::undoable(model, &ledger, load_id)?;
    if fed_elements(model, &ledger, load_id).len() != elements.len() {
        return Err(Error::unavailable(
            "a backfill has just changed this load; try again",
        ));
    }

    let mut entry = Entry {
        load_id: ledger::next_id(&txn)?,
        action: Action::Undo,
        undoes: Some(load_id),
        source: load.source.clone(),
        ldts: load.ldts,
        rsrc: load.rsrc.clone(),
        started_at: txn.clock()?,
        ..Entry::default()
    };

    let mut effects = Effects::new(engine);
    for element in elements {
        if rules::undo::keeps_rows(&ledger, load, element) {
            effects.touch(element);
        } else {
            effects.remove(&txn, element, Removal::Load(load_id))?;
        }
    }
    quarantine::remove(&txn, load_id)?;

    record(engine, &txn, &effects, &mut entry, started)?;
    commit(engine, txn, &entry, &tables)?;
    Ok(entry)
}

fn fed_elements<'a>(model: &'a Model, ledger: &Ledger, load_id: LoadId) -> Vec<&'a Element> {
    let tables = ledger.fed(load_id);

    tables
        .filter_map(|table| model.element_of_table(table))
        .collect()
}
