//! Taking all of a derived source's batches back, before its tables are rebuilt in another shape.

use std::time::Instant;

use super::plan::keeps_old_transactions;
use crate::engine::handle::Engine;
use crate::engine::record::{new_entry, record_without_rows};
use crate::error::Result;
use crate::ledger::{Action, Entry};
use crate::model::Source;
use crate::store::{Txn, ledger};

/// Records an undo of each batch that the query can give again. The rebuild then removes the rows.
pub fn withdraw_all(engine: &Engine, txn: &Txn, source: &Source) -> Result<()> {
    let model = engine.model();
    let ledger = ledger::all(txn, model)?;
    let can_be_derived =
        |load: &Entry| !(ledger.is_before_purge(load) && keeps_old_transactions(model, source));

    for load in ledger
        .standing()
        .rev()
        .filter(|load| load.source == *source.name && can_be_derived(load))
    {
        let reason = Some("its tables are rebuilt");
        let mut entry = Entry {
            undoes: Some(load.load_id),
            ..new_entry(txn, Action::Undo, load.source.clone(), load.ldts, reason)?
        };

        record_without_rows(engine, txn, &mut entry, Instant::now())?;
    }
    Ok(())
}
