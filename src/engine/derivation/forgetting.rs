//! After an erasure or a purge, a derived source deletes its superseded batches and the old rows of its tables.
//!
//! All of them go, since nothing says whose values a query's result holds.

use std::collections::BTreeMap;
use std::time::Instant;

use super::plan::keeps_old_transactions;
use crate::engine::closed_periods::unaccepted_changes;
use crate::engine::handle::Engine;
use crate::engine::record::{new_entry, record_without_rows};
use crate::error::Result;
use crate::hash::Tally;
use crate::ledger::{Action, ClosedChange, ClosedDays, Closing, Digest, Entry, Ledger, LoadId};
use crate::model::{Element, Model, Source};
use crate::store::answers::closed::SinceClose;
use crate::store::answers::terms::Terms;
use crate::store::{Txn, derivation, journal, ledger, refusals, restated};
use crate::value::Ldts;

/// `cause` is the first erasure or purge that it follows. There is no entry if no batch is superseded.
pub fn forget(engine: &Engine, txn: &Txn, source: &Source, cause: LoadId) -> Result<Option<Entry>> {
    let started = Instant::now();
    let model = engine.model();

    // The message of a failure may quote any value.
    refusals::remove_of(txn, source)?;

    let ledger = ledger::all(txn, model)?;
    let superseded = Vec::from_iter(ledger.superseded_batches(&source.name));
    if superseded.is_empty() {
        return Ok(None);
    }
    for batch in superseded {
        journal::remove(txn, batch)?;
    }

    let entries = ledger.entries.iter();
    let entries = Vec::from_iter(entries.filter(|entry| entry.source == *source.name));
    let entry_ids = Vec::from_iter(entries.iter().map(|entry| entry.load_id));
    let newest = entries
        .iter()
        .map(|entry| entry.ldts)
        .fold(Ldts::GHOST, Ord::max);
    let reason = format!("it follows entry {cause}");
    let mut entry = new_entry(
        txn,
        Action::Forget,
        source.name.to_string(),
        newest,
        Some(&reason),
    )?;

    // Only the old rows show changes to closed periods, so those changes are noted first.
    for element in model
        .fed_by(source)
        .filter(|element| !element.stores_only_keys())
    {
        entry.closed_changes.extend(hidden_change(
            txn,
            &Terms { model, element },
            &ledger,
            cause,
        )?);
        entry.written.insert(element.table.to_string(), 0);
    }

    let mut old_rows = Vec::new();
    for element in model.fed_by(source) {
        old_rows.extend(delete_old_rows(txn, element, &entry_ids)?);
    }
    entry.forgotten = Some(old_rows);

    record_without_rows(engine, txn, &mut entry, started)?;
    Ok(Some(entry))
}

/// Returns how the digests of the entries' old rows have changed.
fn delete_old_rows(txn: &Txn, element: &Element, entry_ids: &[LoadId]) -> Result<Vec<Digest>> {
    let mut changes: BTreeMap<LoadId, Tally> = BTreeMap::new();
    restated::forget(txn, element, entry_ids, |entry, row| {
        *changes.entry(entry).or_default() += -row.tally()
    })?;

    let digest = |(load_id, tally)| Digest {
        table: element.table.to_string(),
        load_id,
        tally,
    };
    Ok(changes.into_iter().map(digest).collect())
}

/// A change to closed days that nobody has accepted, and that only the old rows show.
/// What only the erasure has changed does not count.
fn hidden_change(
    txn: &Txn,
    terms: &Terms,
    ledger: &Ledger,
    cause: LoadId,
) -> Result<Option<ClosedChange>> {
    let table = &terms.element.table;
    let Some(days) = ClosedDays::standing(ledger, table) else {
        return Ok(None);
    };
    if unaccepted_changes(txn, terms, ledger)?.is_none()
        || is_only_erased(txn, terms, ledger, &days, cause)?
    {
        return Ok(None);
    }

    let period = Closing {
        totals: days.last_totals().to_vec(),
        accepts: false,
        ..days.close.closing.clone()
    };
    let description = format!(
        "the old rows of {table}, which showed changes in the period that is closed through {}",
        period.through
    );
    Ok(Some(ClosedChange {
        period,
        records: 0,
        description,
    }))
}

/// Whether the closed days had no changes at the erasure, have the same totals as then, and no source has delivered since.
fn is_only_erased(
    txn: &Txn,
    terms: &Terms,
    ledger: &Ledger,
    today: &ClosedDays,
    cause: LoadId,
) -> Result<bool> {
    let then = &ledger.up_to(cause).expect("the ledger has the erasure");
    let Some(days) = &ClosedDays::standing(then, &terms.element.table) else {
        return Ok(false);
    };

    let is_derived = |entry: &Entry| {
        terms
            .model
            .source(&entry.source)
            .is_ok_and(Source::is_derived)
    };
    let mut later_entries = ledger.entries[then.entries.len()..].iter();
    let is_quiet = later_entries.all(|entry| entry.erasure.is_some() || is_derived(entry));
    if !is_quiet
        || days.last_totals() != today.last_totals()
        || terms.period_test(days.close.closing).is_err()
    {
        return Ok(false);
    }

    let since_close = SinceClose {
        txn,
        terms,
        days,
        seen: then,
        today: ledger,
    };
    Ok(since_close.changed_records()? == 0)
}

/// The places where a derived source may keep an erased person's values, each with a remedy.
pub fn unreached(model: &Model, txn: &Txn) -> Result<Vec<String>> {
    let derived = model.derived_sources();
    let mut places = Vec::new();

    let ledger = ledger::all(txn, model)?;
    for name in derivation::all_sources(txn)? {
        // An erasure's model also has the sources that have left, with no inputs.
        let is_in_model = model
            .sources
            .iter()
            .any(|source| **source.first_name() == name && !source.inputs.is_empty());
        let name = model
            .source_once_named(&name)
            .map_or(name.clone(), |source| source.name.to_string());
        let has_rows = |load: &Entry| {
            load.source == name && load.rows_read > 0 && ledger.journal(load.load_id).is_some()
        };

        if !is_in_model && ledger.entries.iter().any(has_rows) {
            places.push(format!(
                "the batches of the derived source {name}, until it is back in the model (to retire it for good, \
                 `rebuild` it there with a query that gives no rows, and keep it until this erasure is done)"
            ));
        }
    }

    let purged_before = ledger::purged_before(txn)?;
    for source in derived
        .iter()
        .filter(|source| keeps_old_transactions(model, source))
    {
        if derivation::first_batch(txn, source, Ldts::GHOST)?
            .is_some_and(|batch| Some(batch.ldts) < purged_before)
        {
            places.push(format!(
                "what a purge has kept of the derived source {}, until its transactional link is a counter link or is dropped",
                source.name
            ));
        }
    }
    Ok(places)
}
