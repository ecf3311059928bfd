//! What a derived source lacks.

use super::query::functions;
use crate::error::{Error, ErrorKind, Result};
use crate::hash::sha256;
use crate::journal;
use crate::ledger::LoadId;
use crate::model::{Model, Source, Storage};
use crate::rules::derivation::{Ahead, Progress, Step};
use crate::store::{Txn, derivation, ledger};
use crate::value::Ldts;

pub struct Plan {
    /// The recorded progress, with all later entries of the ledger taken into account.
    pub progress: Progress,
    pub step: Step,
    /// The source has a batch of the step's date or a later one.
    pub changes_past: bool,
}

impl Plan {
    /// With `starts_over`, it accepts today's query, and takes all dates for stale.
    pub fn find(model: &Model, txn: &Txn, source: &Source, starts_over: bool) -> Result<Plan> {
        let progress = progress(model, txn, source, starts_over)?;
        let ahead = ahead(model, txn, source, &progress)?;
        let step = progress.next_step(ahead);

        Ok(Plan {
            progress,
            step,
            changes_past: ahead.batch.is_some() || !matches!(step, Step::Derive(_)),
        })
    }
}

/// Why a derived source is not what its query gives, with the remedy.
pub fn staleness(model: &Model, txn: &Txn, source: &Source) -> Result<Option<String>> {
    if !source.is_derived() {
        return Ok(None);
    }

    let lack = match Plan::find(model, txn, source, false).map(|plan| plan.step) {
        Err(error) if error.kind() == ErrorKind::Usage => return Ok(Some(error.to_string())),
        Err(error) => return Err(error),
        Ok(Step::Done) => return staleness_of_inputs(model, txn, source),
        Ok(Step::Derive(date)) => format!("it is stale from {date} on"),
        Ok(Step::Withdraw(load)) => {
            format!("it is stale, since its inputs no longer give load {load}")
        }
        Ok(Step::Rewrite(_) | Step::Forget) => {
            "it is stale, and may still hold values that were erased or purged".into()
        }
    };
    Ok(Some(format!(
        "{lack}; `rawvault run {}` brings it up to date",
        source.name
    )))
}

fn staleness_of_inputs(model: &Model, txn: &Txn, source: &Source) -> Result<Option<String>> {
    for input in model.derived_inputs(source) {
        if staleness(model, txn, input)?.is_some() {
            return Ok(Some(format!(
                "it is stale, since it reads `{0}`, which is; `rawvault status {0}` says why",
                input.name
            )));
        }
    }
    Ok(None)
}

fn progress(model: &Model, txn: &Txn, source: &Source, starts_over: bool) -> Result<Progress> {
    let mut recipe = source.recipe().unwrap_or_default();
    for function in functions(txn, source)? {
        recipe += &format!("\n{}", hex::encode(sha256(function.body.as_bytes())));
    }

    let mut progress = match derivation::progress(txn, source)? {
        Some(recorded) => recorded,
        // Batches that it has had as an ordinary source come from no query.
        None if derivation::first_batch(txn, source, Ldts::GHOST)?.is_some() => Progress::default(),
        None => Progress {
            recipe: recipe.clone(),
            position: ledger::newest_position(txn)?,
            ..Progress::default()
        },
    };

    if progress.recipe != recipe
        && !starts_over
        && derivation::first_batch(txn, source, Ldts::GHOST)?.is_some()
    {
        return Err(Error::usage(format!(
            "its query has changed, or its `timezone` or a function that it calls, so it is stale; `rawvault rebuild {}` works its whole history out anew",
            source.name
        )));
    }

    let shapes = shapes(model, txn, source)?;
    if starts_over || progress.recipe != recipe || progress.shapes != shapes {
        progress.make_stale_from(Ldts::GHOST);
    }
    for entry in ledger::entries_after(txn, model, progress.position)? {
        progress.hear(model, source, &entry);
    }
    Ok(Progress {
        recipe,
        shapes,
        ..progress
    })
}

/// A migration can change what a query gives, and leave no entry in the ledger.
fn shapes(model: &Model, txn: &Txn, source: &Source) -> Result<String> {
    let raw_tables = model
        .read_by(source)
        .into_iter()
        .map(|element| &element.table);
    let read = derivation::shapes(txn, source.reads.iter().chain(raw_tables))?;
    let columns = journal::signature(model, source, model.fed_by(source));

    Ok(hex::encode(sha256(format!("{read} {columns}").as_bytes())))
}

fn ahead(model: &Model, txn: &Txn, source: &Source, progress: &Progress) -> Result<Ahead> {
    let mut ahead = Ahead {
        purged_before: ledger::purged_before(txn)?,
        ..Ahead::default()
    };

    if let Some(from) = progress.stale_from {
        let tables = model
            .read_by(source)
            .into_iter()
            .map(|element| &element.table);
        ahead.input_date = ledger::load_dates(txn, model, tables, from, None)?.pop_first();
        ahead.batch =
            derivation::first_batch(txn, source, from.max(ahead.purged_before.unwrap_or(from)))?;
    }
    if progress.forgets_since.is_some() {
        ahead.entangled_date = derivation::entangled_date(txn, source)?;
    }
    if progress.is_erased
        && !keeps_old_transactions(model, source)
        && let Some(before) = ahead.purged_before
    {
        ahead.outdated_batch = outdated_batch(txn, source, before)?;
    }
    Ok(ahead)
}

/// The batch that a purge has kept, if the one at the purge's date has other rows.
fn outdated_batch(txn: &Txn, source: &Source, purged_before: Ldts) -> Result<Option<LoadId>> {
    let kept = derivation::first_batch(txn, source, Ldts::GHOST)?
        .filter(|batch| batch.ldts < purged_before);
    let next = derivation::first_batch(txn, source, purged_before)?
        .filter(|batch| batch.ldts == purged_before);

    match kept.zip(next) {
        Some((kept, next)) if !derivation::have_same_rows(txn, kept.load, next.load)? => {
            Ok(Some(kept.load))
        }
        _ => Ok(None),
    }
}

/// A transactional link keeps rows that its query no longer gives, so a purged past cannot be worked out again.
pub(super) fn keeps_old_transactions(model: &Model, source: &Source) -> bool {
    model
        .fed_by(source)
        .any(|element| element.storage() == Storage::Transactions)
}
