//! Checking a hub, link, satellite or reference.

use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Checked, MOST_NAMED};
use super::hashes::HashCheck;
use crate::engine::rows::PackedRow;
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::ledger::{Ledger, LoadId};
use crate::model::{Element, Storage};
use crate::rules::ghost;
use crate::spill::{Partitions, Writer};
use crate::store::answers::checks;
use crate::store::{Encoder, TechnicalColumns, Txn, rows};
use crate::value::{Fields, Row};

/// The digest of a table's rows from each load.
type Digests = BTreeMap<LoadId, Tally>;

/// With a `copy`, the one pass over the table also packs its rows into that.
pub fn element_problems(
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
    copy: Option<&Partitions>,
) -> Result<Checked> {
    let _span = tracing::info_span!("check", table = %element.table).entered();
    let mut copy = copy.map(Partitions::writer);
    let mut hashes = HashCheck::new(element);
    let mut encoder = Encoder::new(element);
    let mut found = Digests::new();
    let mut has_ghost_values = false;

    rows::all(txn, element, |row, fields| {
        *found.entry(row.load_id).or_default() += encoder.digest(row, fields);
        if row.load_id == ghost::LOAD_ID {
            has_ghost_values |= fields.iter().any(|value| value.is_some());
        } else {
            hashes.row(row, Fields::of(fields));
            if let Some(copy) = &mut copy {
                copy.push(&row.key, |out| PackedRow::put(element, row, fields, out))?;
            }
        }
        Ok(())
    })?;
    copy.map(Writer::finish).transpose()?;

    let mut problems = Vec::new();
    for mismatch in hashes.finish() {
        let key = rows::describe(txn, element, mismatch.key)?;
        let load = mismatch.load_id;
        problems.push(format!("{key}, load {load}: {}", mismatch.problem));
    }
    if has_ghost_values {
        problems.push("the ghost row has values, where it should have NULLs".into());
    }
    problems.extend(broken_rules(txn, element)?);
    for (load, problem) in digest_problems(&expected_digests(ledger, element), &found) {
        problems.push(format!("load {load}: {problem}"));
    }

    found.remove(&ghost::LOAD_ID);
    let rows = found.values().map(|tally| tally.rows as u64).sum();
    Ok(Checked { problems, rows })
}

/// What no load leaves behind: orphans, negative balances, and gaps or overlaps between versions.
fn broken_rules(txn: &Txn, element: &Element) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    let mut report = |keys: Vec<HashKey>, problem: &str| -> Result<()> {
        for key in keys {
            let key = rows::describe(txn, element, key)?;
            problems.push(format!("{key}: {problem}"));
        }
        Ok(())
    };

    for parent in element.parents() {
        let column = match parent.role {
            Some(role) => &element.stored_roles()[role].hk,
            None => &element.hk,
        };
        let keys = checks::orphans(txn, element, column, parent.element, MOST_NAMED)?;
        let table = &parent.element.table;
        report(keys, &format!("an orphan: {table} lacks its {column}"))?;
    }

    if element.storage() == Storage::Counters {
        let keys = checks::negative_balances(txn, element, MOST_NAMED)?;
        report(keys, "a negative balance")?;
    }

    if element.has_end_dates() {
        let keys = checks::broken_end_dates(txn, element, MOST_NAMED)?;
        report(keys, "an end date is not the start of the next version")?;
    }

    Ok(problems)
}

/// What the ledger says of each load, and the ghost row, which no load wrote.
fn expected_digests(ledger: &Ledger, element: &Element) -> Digests {
    let mut expected = Digests::new();

    for (&load, tables) in &ledger.expected {
        if let Some(&tally) = tables.get(&*element.table) {
            expected.insert(load, tally);
        }
    }

    if element.traits().has_ghost {
        let ghost_row = TechnicalColumns::ghost(element);
        let tally = Encoder::new(element).digest(&ghost_row, &Row::default());
        expected.insert(ghost::LOAD_ID, tally);
    }

    expected
}

fn digest_problems(expected: &Digests, found: &Digests) -> Vec<(LoadId, String)> {
    let loads: BTreeSet<&LoadId> = expected.keys().chain(found.keys()).collect();
    let no_rows = Tally::default();
    let mut problems = Vec::new();

    for load in loads {
        let expected = expected.get(load).unwrap_or(&no_rows);
        let found = found.get(load).unwrap_or(&no_rows);
        if found == expected {
            continue;
        }

        let problem = if *load == ghost::LOAD_ID {
            "the ghost row was removed, edited or added to".into()
        } else if found.rows == expected.rows {
            "its rows differ from the ledger's digest, so one was edited".into()
        } else {
            format!(
                "has {} rows where the ledger has {}",
                found.rows, expected.rows
            )
        };
        problems.push((*load, problem));
    }

    problems
}
