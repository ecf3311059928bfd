//! One batch, from the lock to its entry in the ledger.

use std::time::Instant;

use super::load_correction;
use super::load_notes::add_notes;
use super::load_rivals::Rivals;
use super::load_snapshot::{BaseSearch, Snapshot};
use super::load_stream;
use super::load_writing::Writing;
use crate::engine::batch::Batch;
use crate::engine::delivery::settle::{self, Settled, Skipped};
use crate::engine::delivery::{self, Ending};
use crate::engine::handle::Engine;
use crate::engine::outdated_keys;
use crate::engine::pipeline::{self, Guards, LoadContext, Purpose};
use crate::engine::record::record;
use crate::engine::summary::{Loaded, Status};
use crate::error::{Error, ErrorKind, Refusal, Result};
use crate::ledger::{Entry, Ledger};
use crate::model::{Check, Element, Source};
use crate::rules::fetch_plan::Timing;
use crate::rules::restatement::{
    check_follows_import, corrects_load_before_takeover, feeds, former_source_at,
};
use crate::rules::routing::Route;
use crate::rules::settlement::{Asker, Dating, Offer};
use crate::rules::{ghost, positions};
use crate::source::{BatchReader, DatedBatch, pattern};
use crate::store::{Builder, Txn, ledger, with_builder};
use crate::value::Ldts;

/// A batch whose inputs are open and whose load date is known.
pub struct Arrival<'a> {
    pub batch: &'a Batch,
    pub reader: &'a BatchReader<'a>,
    /// The batch's lines, if its files hold others too.
    pub dated: Option<&'a DatedBatch<'a>>,
    pub ldts: Ldts,
    pub dating: Dating,
    pub started: Instant,
    /// A dry run must commit nothing, and a batch with neighbours has no core to spare.
    pub may_build_beside: bool,
}

/// What became of a batch that was not refused.
pub enum Outcome {
    Skipped(Skipped),
    Loaded {
        entry: Box<Entry>,
        notes: Vec<String>,
    },
}

impl Arrival<'_> {
    fn asker(&self) -> Asker {
        if self.batch.is_scheduled {
            Asker::Schedule
        } else {
            Asker::Person
        }
    }

    /// A date in a path or a column is believed. One that someone has typed may be a slip.
    fn may_be_late(&self) -> bool {
        let batch = self.batch;
        let is_dated_by_input = batch.ldts.is_none() && self.dating != Dating::Clock;
        let was_found_by_run = batch.is_scheduled && !batch.has_date_of_run;

        is_dated_by_input || was_found_by_run || batch.is_late || batch.replaces
    }

    /// Whether a batch that changes the past is given to an element. If the element had another source then, a note says so.
    /// `ledger` is the whole ledger.
    fn feeds_past_of(&self, ledger: &Ledger, element: &Element) -> bool {
        let Arrival { ldts, reader, .. } = *self;
        let source = reader.source;

        if let Some(former) = former_source_at(ledger, element, source, ldts) {
            reader.note(format!(
                "{} is left alone, since `{former}` fed it at that date; a batch with a later date will feed it",
                element.table
            ));
            return false;
        }

        // A correction feeds only the tables that its load was due to.
        if self.batch.replaces && corrects_load_before_takeover(ledger, element, source, ldts) {
            return false;
        }

        // A derived source leaves no gap, since it goes on to write all later batches anew.
        source.is_derived() || feeds(ledger, element, ldts)
    }

    /// Its entry, as far as that does not depend on its rows.
    fn entry(&self, context: &LoadContext) -> Entry {
        let source = self.reader.source;

        Entry {
            load_id: context.load_id,
            source: source.name.to_string(),
            ldts: self.ldts,
            rsrc: context.stamp().batch_rsrc().into(),
            coverage: context.coverage.clone(),
            reason: self.batch.reason.clone(),
            habits: self.reader.habits(),
            checks: passed_checks(source, context.guards().checks),
            ..Entry::default()
        }
    }
}

impl Outcome {
    pub fn ending(&self) -> Ending<'_> {
        match self {
            Outcome::Skipped(skipped) if skipped.is_recorded_now => Ending::Commit,
            Outcome::Skipped(_) => Ending::Rollback,
            Outcome::Loaded { entry, .. } => Ending::CommitEntry(entry),
        }
    }

    pub fn summary(self, is_dry_run: bool) -> Loaded {
        match self {
            Outcome::Skipped(skipped) => skipped.summary,
            Outcome::Loaded { entry, notes } if is_dry_run => {
                Loaded::new(Status::DryRun, &entry, notes)
            }
            Outcome::Loaded { entry, notes } => Loaded::new(Status::Loaded, &entry, notes),
        }
    }
}

/// The transaction has locked the source's tables. `ledger` is the source's.
pub fn load_one(engine: &Engine, txn: &Txn, ledger: &Ledger, arrival: &Arrival) -> Result<Outcome> {
    let Arrival {
        batch,
        reader,
        ldts,
        ..
    } = *arrival;
    let source = reader.source;
    check_load_date(ldts)?;
    check_not_purged(txn, ldts)?;
    check_follows_imports(engine, txn, source, ldts)?;

    let started_at = txn.clock()?;
    let coverage = delivery::coverage(engine.model(), source, batch, ldts)?;
    let namings = pattern::namings(source)?;
    let inputs = settle::identified_inputs(reader, ledger)?;
    let rivals = Rivals::find(txn, ledger, arrival, &coverage)?;
    let delivery = Offer {
        source,
        namings: &namings,
        asker: arrival.asker(),
        dating: arrival.dating,
        may_be_late: arrival.may_be_late(),
        replaces: batch.replaces,
        rewrites: batch.rewrites || rivals.is_corrected_by_the_model,
        ldts,
        scoped_otherwise: &rivals.scoped_otherwise,
        now: (!batch.allow_future).then_some(started_at),
        inputs: &inputs,
        coverage: &coverage,
        content: None,
    };

    // The same bytes need no parsing, and are the same batch even if the model has changed since.
    // An expectation must hold of them too.
    if batch.expectations.is_empty()
        && let Settled::Skipped(skipped) =
            settle::ask(txn, engine.model(), ledger, reader, &delivery)?
    {
        return Ok(Outcome::Skipped(skipped));
    }

    let load = |builder: Option<&Builder>| {
        read_and_write(engine, txn, builder, ledger, arrival, delivery, started_at)
    };
    let is_first_load = ledger.standing().next().is_none();
    let mut outcome = if is_first_load && arrival.may_build_beside {
        with_builder(&engine.store, txn, &engine.workspace, load)?
    } else {
        load(None)?
    };

    // A load that starts over must still have the notes from before its first try.
    if let Outcome::Loaded { notes, .. } = &mut outcome {
        *notes = reader.take_notes();
    }
    Ok(outcome)
}

fn read_and_write(
    engine: &Engine,
    txn: &Txn,
    builder: Option<&Builder>,
    ledger: &Ledger,
    arrival: &Arrival,
    delivery: Offer,
    started_at: Ldts,
) -> Result<Outcome> {
    let Arrival {
        batch,
        reader,
        dated,
        ldts,
        ..
    } = *arrival;
    let source = reader.source;

    // A batch that changes the past can concern other sources' loads too.
    let newest_ldts = ledger.standing().map(|load| load.ldts).max();
    let is_past = batch.replaces
        || newest_ldts > Some(ldts)
        || delivery::is_behind_former_source(txn, engine.model(), source, ldts)?;
    let timing = if is_past {
        Timing::Past { replaced: None }
    } else if newest_ldts == Some(ldts) {
        Timing::BesideNewest
    } else {
        Timing::Newest
    };
    let whole_ledger = if matches!(timing, Timing::Past { .. }) {
        Some(ledger::all(txn, engine.model())?)
    } else {
        None
    };
    let is_fed = |element: &Element| {
        let ledger = whole_ledger.as_ref();
        ledger.is_none_or(|ledger| arrival.feeds_past_of(ledger, element))
    };

    let route = Route::through_leaves(engine.model(), source, is_fed);
    let mut search = BaseSearch::new(ledger, ldts);
    if batch.outlives_superseded {
        search.keep_to(ledger::purged_before(txn)?.unwrap_or(Ldts::GHOST)..ldts);
    }
    if dated.is_none() {
        search.prefer_same_scope(engine, txn, reader)?;
    }
    let snapshot = Snapshot::prepare(engine, txn, &search, reader, &route, delivery.coverage)?;
    let mut traits = load_stream::traits(txn, ledger, reader, ldts)?;
    let tables = traits.tables.clone();
    let checks = batch.checks(source)?;
    let later_files = load_stream::later_files(engine, txn, ledger, &delivery, &route)?;
    let context = LoadContext {
        engine,
        txn,
        builder,
        purpose: Purpose::Arrival {
            guards: Guards {
                shrink: !batch.allow_shrink,
                may_be_empty: is_of_an_empty_table(source, ledger),
                later_files: later_files.as_ref(),
                tables: &tables,
                checks: &checks,
            },
            fingerprinting: snapshot.as_ref().map(Snapshot::fingerprinting),
            shortcut: snapshot.as_ref().and_then(Snapshot::shortcut),
            timing,
        },
        reader,
        dated,
        files: &reader.file_names(),
        route: &route,
        ldts,
        load_id: ledger::next_id(txn)?,
        coverage: delivery.coverage,
        positions_since: positions::counted_since(ledger, source, ldts),
    };
    let staged = pipeline::stage(&context)?;
    staged.statistics.totals.check(&checks)?;
    traits.add_lengths(source, &staged.statistics.order_lengths)?;

    // Other bytes may still be the same rows.
    let content = settle::content(reader, &staged);
    let delivery = Offer {
        content: Some(&content),
        ..delivery
    };
    let replaced = match settle::ask(txn, engine.model(), ledger, reader, &delivery)? {
        Settled::Skipped(skipped) => return Ok(Outcome::Skipped(skipped)),
        Settled::ToLoad { replaced } => replaced,
    };

    if let Some(replaced) = replaced {
        load_correction::check_files(replaced, reader, &delivery)?;
    } else if batch.replaces {
        reader.note(format!(
            "no load of {ldts} speaks for the same rows, so it replaces none"
        ));
    }

    // A correction is only warned, since the rebuild may fail until the batch is corrected.
    match outdated_keys::check_arrival(engine, txn, ledger, source, &reader.respelled_keys()) {
        Err(error) if batch.replaces && error.kind() == ErrorKind::Refused => {
            reader.note(error.to_string())
        }
        outcome => outcome?,
    }

    let mut entry = Box::new(Entry {
        undoes: replaced.map(|load| load.load_id),
        content: content.digest.clone(),
        scopes: content.scopes.clone(),
        started_at,
        ..arrival.entry(&context)
    });

    let writing = Writing {
        context: &context,
        reader,
        traits,
        allows_stale: batch.allow_stale,
    };
    let effects = match &whole_ledger {
        None => writing.write_as_newest(staged, &mut entry)?,
        Some(whole_ledger) => {
            writing.write_into_the_past(whole_ledger, &delivery, staged, &mut entry)?
        }
    };
    record(engine, txn, &effects, &mut entry, arrival.started)?;

    add_notes(&context, ledger, &entry)?;
    Ok(Outcome::Loaded {
        entry,
        notes: Vec::new(),
    })
}

/// Whether an empty batch is plausible: the source has only queries, and its newest load had no rows either. A query
/// gives its table's true rows or an error, so only the loss of all rows is suspect.
fn is_of_an_empty_table(source: &Source, ledger: &Ledger) -> bool {
    let newest = ledger.standing().max_by_key(|load| load.place_in_history());

    source.inputs.iter().all(|input| input.query.is_some())
        && newest.is_none_or(|load| load.rows_read == 0)
}

/// The checks that the batch has passed, for the ledger. Had any failed, the batch would have been refused.
fn passed_checks(source: &Source, checks: &[Check]) -> Vec<String> {
    let mut passed = Vec::new();

    if let Some(trailer) = source.controls.trailer() {
        let sums = trailer
            .sums
            .iter()
            .map(|&column| format!("sum({})", source.columns[column].name));
        let totals = sums.chain(trailer.rows.map(|_| "count(*)".into()));

        passed.push("the trailer is there".into());
        passed.extend(totals.map(|total| format!("{total} = the trailer's")));
    }

    passed.extend(checks.iter().map(|check| check.text.clone()));
    passed
}

fn check_not_purged(txn: &Txn, ldts: Ldts) -> Result<()> {
    match ledger::purged_before(txn)? {
        Some(before) if ldts < before => Err(Refusal::Unanswerable(format!(
            "all before {before} has been purged, so the vault takes no batch of an earlier date"
        ))
        .into()),
        _ => Ok(()),
    }
}

fn check_follows_imports(engine: &Engine, txn: &Txn, source: &Source, ldts: Ldts) -> Result<()> {
    let model = engine.model();
    if ledger::imports(txn, model)?
        .iter()
        .all(|import| import.ldts < ldts)
    {
        return Ok(());
    }

    let ledger = ledger::all(txn, model)?;
    for element in model.fed_by(source) {
        if let Some(import) = ledger.import_into(&element.table) {
            check_follows_import(import, &element.table, ldts)?;
        }
    }
    Ok(())
}

fn check_load_date(ldts: Ldts) -> Result<()> {
    if ghost::is_load_date(ldts) {
        return Ok(());
    }

    Err(Error::usage(format!(
        "{ldts} is no load date: ghost rows and open ends have those; give the batch's own"
    )))
}
