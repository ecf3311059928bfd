//! Checking the control tables `loads` and `quarantine`.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::ledger::{Action, Entry, Ledger, LoadId, link};
use crate::store::Txn;
use crate::store::answers::checks;

/// Each entry's hash must follow from the one before it, and one of them must be `earlier_head`.
pub fn chain_problems(ledger: &Ledger, earlier_head: Option<&str>) -> Vec<String> {
    let mut problems = Vec::new();

    let mut previous = "";
    for entry in &ledger.entries {
        if link(entry, previous) != entry.chain {
            problems.push(format!(
                "load {}: its entry was changed, or the one before it was changed or removed",
                entry.load_id
            ));
        }
        previous = &entry.chain;
    }

    if let Some(head) = earlier_head {
        problems.extend(problems_since(ledger, head));
    }

    problems
}

/// Whether the chain is unbroken, and passes through the earlier head.
pub fn is_whole(ledger: &Ledger, earlier_head: Option<&str>) -> bool {
    let has_head = earlier_head.is_none_or(|head| entry_of_head(ledger, head).is_some());

    has_head && chain_problems(ledger, None).is_empty()
}

fn entry_of_head<'a>(ledger: &'a Ledger, head: &str) -> Option<&'a Entry> {
    let mut entries = ledger.entries.iter();
    entries.find(|entry| entry.chain.eq_ignore_ascii_case(head.trim()))
}

fn problems_since(ledger: &Ledger, head: &str) -> Vec<String> {
    let Some(then) = entry_of_head(ledger, head).and_then(|entry| ledger.up_to(entry.load_id))
    else {
        return vec![format!(
            "the chain does not pass through the head {head}: the ledger was cut or rewritten since"
        )];
    };

    let later_entries = ledger.entries[then.entries.len()..].iter();
    later_entries
        .filter(|entry| has_restated(entry, &then))
        .map(describe_restatement)
        .collect()
}

/// Whether an entry has changed a table at a date that it had been loaded up to.
fn has_restated(entry: &Entry, then: &Ledger) -> bool {
    let has_taken_a_load_back = entry.undoes.is_some_and(|load| then.load(load).is_some());

    let has_dropped_rows = entry.action == Action::Drop
        && then
            .standing()
            .any(|load| then.fed(load.load_id).any(|table| entry.drops(table)));

    let has_changed_loaded_dates = entry.restated.iter().any(|restated| {
        then.standing()
            .any(|load| load.ldts >= restated.from && then.has_fed(load.load_id, &restated.table))
    });

    has_taken_a_load_back || entry.purge.is_some() || has_dropped_rows || has_changed_loaded_dates
}

fn describe_restatement(entry: &Entry) -> String {
    let restated = entry
        .describe_restated()
        .unwrap_or_else(|| "history".into());

    let mut text = format!(
        "entry {}, {}, has restated {restated} since that head",
        entry.load_id,
        entry.describe_action()
    );
    if let Some(run_by) = &entry.run_by {
        text += &format!("; run by {run_by}");
    }
    if let Some(reason) = &entry.reason {
        text += &format!("; reason: {reason}");
    }
    text
}

/// Users clear out rows that they have dealt with, so only a surplus is wrong.
pub fn quarantine_problems(txn: &Txn, ledger: &Ledger) -> Result<Vec<String>> {
    let recorded: BTreeMap<LoadId, u64> = ledger
        .standing()
        .map(|load| (load.load_id, load.rows_quarantined))
        .collect();

    // A backfill may find more bad values in the rows of any old load.
    let backfills = ledger
        .entries
        .iter()
        .filter(|entry| entry.action != Action::Load);
    let found_later: u64 = backfills.map(|entry| entry.rows_quarantined).sum();

    let mut problems = Vec::new();
    for found in checks::quarantined(txn)? {
        let load = found.load_id;
        if recorded
            .get(&load)
            .is_none_or(|&rows| found.rows > rows + found_later)
        {
            problems.push(format!("load {load}: has more rows than the ledger says"));
        }
    }

    Ok(problems)
}
