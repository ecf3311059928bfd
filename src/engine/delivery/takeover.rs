//! How a source's batches stand to a table that it has taken over from another source.

use crate::error::Result;
use crate::ledger::{Entry, Ledger};
use crate::model::{Element, Model, Source};
use crate::rules::settlement::Offer;
use crate::store::{Txn, ledger};
use crate::value::Ldts;

/// Whether another source has fed one of this one's tables at this date or later.
pub fn is_behind_former_source(
    txn: &Txn,
    model: &Model,
    source: &Source,
    ldts: Ldts,
) -> Result<bool> {
    let tables = tables_with_history(model, source).map(|element| &element.table);

    ledger::has_other_feeder(txn, model, source, tables, ldts)
}

/// Whether a table lacks a load's rows because a former source has fed it instead or since, and a delivery that
/// repeats the load would feed it now. `ledger` is the source's.
pub fn is_awaited_after_takeover(
    txn: &Txn,
    model: &Model,
    ledger: &Ledger,
    delivery: &Offer,
    load: &Entry,
) -> Result<bool> {
    let source = delivery.source;
    let is_fed = |element: &Element| ledger.has_fed(load.load_id, &element.table);

    // Only a table that has had another source needs the whole ledger. If the load has missed a table, the
    // other source's load may have any date.
    let has_fed_all = tables_with_history(model, source).all(is_fed);
    let since = if has_fed_all { load.ldts } else { Ldts::GHOST };
    if !is_behind_former_source(txn, model, source, since)? {
        return Ok(false);
    }

    let whole_ledger = ledger::all(txn, model)?;
    let awaits_it = |element: &Element| {
        let former_loads = Vec::from_iter(whole_ledger.loads_of_former_sources(element));
        let hides_it = |former: &&Entry| !is_fed(element) || former.position > load.position;

        former_loads.iter().any(hides_it)
            && former_loads
                .iter()
                .all(|former| former.ldts < delivery.ldts)
    };
    Ok(tables_with_history(model, source).any(awaits_it))
}

fn tables_with_history<'a>(
    model: &'a Model,
    source: &'a Source,
) -> impl Iterator<Item = &'a Element> {
    model
        .fed_by(source)
        .filter(|element| !element.stores_only_keys())
}
