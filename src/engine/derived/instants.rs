//! The instants that a PIT or bridge has rows for.

use std::collections::BTreeSet;

use crate::error::Result;
use crate::model::PitOrBridge;
use crate::rules::instants::wanted;
use crate::store::{Txn, instants, ledger};
use crate::value::Ldts;

/// The instants that the ledger calls for.
pub fn due_instants(txn: &Txn, table: PitOrBridge) -> Result<BTreeSet<Ldts>> {
    let load_dates = ledger::load_dates(txn, table.inputs(), None)?;

    Ok(wanted(table.instants(), &load_dates))
}

/// Takes a table from the instants `before` to those `after`. Instants from `changed_from` on are
/// computed anew. Returns the rows written.
pub fn move_instants(
    txn: &Txn,
    table: PitOrBridge,
    before: &BTreeSet<Ldts>,
    after: &BTreeSet<Ldts>,
    changed_from: Option<Ldts>,
) -> Result<u64> {
    let mut kept = before & after;
    if let Some(changed_from) = changed_from {
        kept.retain(|&instant| instant < changed_from);
    }

    let outdated = before - &kept;
    if !outdated.is_empty() {
        instants::remove(txn, table, &outdated)?;
    }

    let mut written = 0;
    for &instant in after.difference(&kept) {
        written += instants::build(txn, table, instant)?;
    }
    Ok(written)
}
