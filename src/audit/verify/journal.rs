//! Checking the journal, and the record of restated rows, against the ledger.

use std::collections::BTreeMap;

use crate::error::{Refusal, Result};
use crate::hash::Tally;
use crate::journal::{damage, read_header};
use crate::ledger::{JournalRef, Ledger, LoadId};
use crate::store::{self, Txn};

pub fn journal_problems(txn: &Txn, ledger: &Ledger) -> Result<Vec<String>> {
    let mut problems = Vec::new();

    for journal in ledger.all_journals() {
        match check_batch(txn, ledger, journal) {
            Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => {
                problems.push(error.to_string())
            }
            outcome => problems.extend(outcome?),
        }
    }

    Ok(problems)
}

/// Damage to the journal is an error. The problem that it returns is one of the ledger.
fn check_batch(txn: &Txn, ledger: &Ledger, journal: &JournalRef) -> Result<Option<String>> {
    let header = read_header(txn, journal)?;

    let expected: Vec<&str> = header.block_digests().collect();
    let found = store::journal::block_digests(txn, journal)?;
    let differs =
        |&number: &usize| expected.get(number).copied() != found.get(number).map(String::as_str);
    if let Some(number) = (0..expected.len().max(found.len())).find(differs) {
        return Err(damage(
            journal,
            &format!("block {number} is gone or was changed"),
        ));
    }

    // The chain leaves a load's window and scopes out, and relies on the journal for them.
    if journal.written_by == journal.load_id
        && let Some(entry) = ledger.load(journal.load_id)
        && !header
            .description
            .has_extent(&entry.coverage, entry.scopes.as_deref())
    {
        return Ok(Some(format!(
            "load {}: its window or its scopes were changed in the ledger",
            entry.load_id
        )));
    }
    Ok(None)
}

pub fn restated_rows_problems(txn: &Txn, ledger: &Ledger) -> Result<Vec<String>> {
    let mut surplus: BTreeMap<(LoadId, String), Tally> = BTreeMap::new();

    store::restated::all(txn, |entry, table, row| {
        *surplus.entry((entry, table)).or_default() += row.tally();
    })?;
    for entry in &ledger.entries {
        for restated in &entry.restated {
            *surplus
                .entry((entry.load_id, restated.table.clone()))
                .or_default() += -restated.old_rows;
        }
        for scrubbed in entry.erasure.iter().flat_map(|erasure| &erasure.old_rows) {
            *surplus
                .entry((scrubbed.load_id, scrubbed.table.clone()))
                .or_default() += -scrubbed.tally;
        }
    }

    surplus.retain(|_, tally| *tally != Tally::default());
    let problem = |(entry, table): (LoadId, String)| {
        format!("entry {entry}: its old rows of {table} differ from the ledger's digest")
    };
    Ok(surplus.into_keys().map(problem).collect())
}
