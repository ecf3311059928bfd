//! Holding a table against a load's batch in the journal, to name the rows that were tampered with.

use super::differences::Comparison;
use super::vault_side::VaultSide;
use crate::engine::Engine;
use crate::engine::pipeline::{self, Lines, LoadContext, Purpose};
use crate::engine::restate::conversion;
use crate::error::Result;
use crate::journal::{JournaledBatch, Reader};
use crate::ledger::{Entry, Ledger};
use crate::model::Element;
use crate::rules::positions;
use crate::rules::routing::Route;
use crate::store::Txn;

/// How the table differs from the batch, as of the load's date. The load has a journal.
pub fn differences(
    engine: &Engine,
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
    load: &Entry,
) -> Result<Vec<String>> {
    let conversion = conversion(engine, txn, ledger, load)?;
    let batch = JournaledBatch {
        rows: Reader::new(txn, &engine.workspace).batch(&conversion.journal)?,
        conversion: &conversion,
    };

    let context = LoadContext {
        engine,
        txn,
        purpose: Purpose::Compare,
        lines: Lines::Journal(&batch),
        route: &Route::direct(engine.model(), &conversion.source, |own| {
            own.table == element.table
        }),
        ldts: load.ldts,
        load_id: load.load_id,
        coverage: &conversion.description.coverage,
        positions_since: positions::counted_since(ledger, &conversion.source, load.ldts),
    };
    let staged = pipeline::stage(&context)?;

    let vault = VaultSide {
        context: &context,
        ledger,
        extent: staged.extent(&context),
        at: Some(load.ldts),
    };
    let mut comparison = Comparison::new(&context, element, Some(load.ldts));
    for batch_rows in &staged.staged {
        comparison.compare(batch_rows, &vault.read(element, batch_rows)?)?;
    }

    Ok(comparison.differences.lines(&context, "differences"))
}
