//! Checking the journal, and the record of restated rows, against the ledger.

use std::collections::BTreeMap;

use crate::engine::Engine;
use crate::error::{Refusal, Result};
use crate::hash::Tally;
use crate::journal::given::{GivenBatch, name_of_stream};
use crate::journal::{damage, read_header};
use crate::ledger::{Action, JournalRef, Ledger, LoadId};
use crate::store::{self, Txn};

pub fn journal_problems(engine: &Engine, txn: &Txn, ledger: &Ledger) -> Result<Vec<String>> {
    let mut problems = Vec::new();

    for journal in ledger.all_journals() {
        match check_batch(txn, ledger, journal) {
            Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => {
                problems.push(error.to_string())
            }
            outcome => problems.extend(outcome?),
        }
    }

    let model = engine.model();
    let tables = model
        .elements
        .iter()
        .map(|element| element.table.to_string());
    let streams = model.sources.iter().map(name_of_stream);
    for name in tables.chain(streams) {
        match check_given_rows(engine, txn, &name) {
            Err(error) if matches!(error.refusal(), Some(Refusal::Damaged(_))) => {
                problems.push(error.to_string())
            }
            outcome => outcome?,
        }
    }

    Ok(problems)
}

/// Reads the given rows of a table or a stream, which fails if they are damaged.
fn check_given_rows(engine: &Engine, txn: &Txn, name: &str) -> Result<()> {
    if let Some(given) = GivenBatch::find(txn, name)? {
        given.blocks(txn, &engine.workspace)?;
    }
    Ok(())
}

/// Fails if the batch is damaged in the journal. Returns a problem if the ledger's entry disagrees with a sound batch.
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
    let mut expected: BTreeMap<(LoadId, String), Tally> = BTreeMap::new();
    for entry in &ledger.entries {
        if entry.action == Action::Drop {
            expected.retain(|(_, table), _| !entry.drops(table));
        }
        for restated in &entry.restated {
            *expected
                .entry((entry.load_id, restated.table.clone()))
                .or_default() += restated.old_rows;
        }
        for scrubbed in entry.changed_old_rows() {
            *expected
                .entry((scrubbed.load_id, scrubbed.table.clone()))
                .or_default() += scrubbed.tally;
        }
    }

    for (place, tally) in expected {
        *surplus.entry(place).or_default() += -tally;
    }

    surplus.retain(|_, tally| *tally != Tally::default());
    let problem = |(entry, table): (LoadId, String)| {
        format!("entry {entry}: its old rows of {table} differ from the ledger's digest")
    };
    Ok(surplus.into_keys().map(problem).collect())
}
