//! Checking the control tables `loads` and `quarantine`.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::ledger::{Ledger, LoadId};
use crate::store::Txn;
use crate::store::answers::checks;

/// Each entry's hash must follow from the one before it, and one of them must be `earlier_head`.
pub fn chain_problems(ledger: &Ledger, earlier_head: Option<&str>) -> Vec<String> {
    let mut problems = Vec::new();

    let mut previous = "";
    for entry in &ledger.entries {
        if entry.link(previous) != entry.chain {
            problems.push(format!(
                "load {}: its entry was changed, or the one before it was changed or removed",
                entry.load_id
            ));
        }
        previous = &entry.chain;
    }

    if let Some(head) = earlier_head {
        let mut entries = ledger.entries.iter();
        if !entries.any(|entry| entry.chain.eq_ignore_ascii_case(head.trim())) {
            problems.push(format!(
                "the chain does not pass through the head {head}: the ledger was cut or \
                 rewritten since"
            ));
        }
    }

    problems
}

/// Users clear out rows that they have dealt with, so only a surplus is wrong.
pub fn quarantine_problems(txn: &Txn, ledger: &Ledger) -> Result<Vec<String>> {
    let recorded: BTreeMap<LoadId, u64> = ledger
        .standing()
        .map(|load| (load.load_id, load.rows_quarantined))
        .collect();

    let mut problems = Vec::new();
    for found in checks::quarantined(txn)? {
        let load = found.load_id;
        if recorded.get(&load).is_none_or(|&rows| found.rows > rows) {
            problems.push(format!("load {load}: has more rows than the ledger says"));
        }
    }

    Ok(problems)
}
