//! How a source's batches stand to a table that it has taken over from another source.

use crate::error::Result;
use crate::ledger::{Entry, Ledger};
use crate::model::{Element, Model, Source};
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

/// Whether a table of the source does not show one of its loads, because a former source has fed the
/// table instead or since. `ledger` is the source's.
pub fn is_hidden_by_former_source(
    txn: &Txn,
    model: &Model,
    source: &Source,
    ledger: &Ledger,
    load: &Entry,
) -> Result<bool> {
    let is_fed = |element: &Element| ledger.has_fed(load.load_id, &element.table);

    // Few tables have had another source, and only those need the whole ledger.
    let has_fed_all = tables_with_history(model, source).all(is_fed);
    let since = if has_fed_all { load.ldts } else { Ldts::GHOST };
    if !is_behind_former_source(txn, model, source, since)? {
        return Ok(false);
    }

    let whole_ledger = ledger::all(txn, model)?;
    let hides_it = |element: &Element| {
        let mut former_loads = whole_ledger.loads_of_former_sources(element);
        former_loads.any(|former| !is_fed(element) || former.position > load.position)
    };
    Ok(tables_with_history(model, source).any(hides_it))
}

fn tables_with_history<'a>(
    model: &'a Model,
    source: &'a Source,
) -> impl Iterator<Item = &'a Element> {
    model
        .fed_by(source)
        .filter(|element| !element.stores_only_keys())
}
