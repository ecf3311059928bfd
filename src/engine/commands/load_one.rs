//! One batch, from the lock to its entry in the ledger.

use std::time::Instant;

use crate::engine::batch::Batch;
use crate::engine::delivery::settle::{self, Skipped};
use crate::engine::delivery::{self, Ending};
use crate::engine::effects::Effects;
use crate::engine::handle::Engine;
use crate::engine::pipeline::{self, Guards, Lines, LoadContext, Purpose, RowCounts, StagedBatch};
use crate::engine::record::record;
use crate::engine::summary::{Loaded, Status};
use crate::error::{Error, Result, count};
use crate::ledger::{Entry, Ledger};
use crate::rules::ghost;
use crate::rules::routing::Route;
use crate::rules::settlement::{self, Asker, Dating, Delivery};
use crate::source::pattern;
use crate::spill::join;
use crate::store::{Txn, ledger};
use crate::value::Ldts;

/// A batch whose inputs are open and whose load date is known.
pub struct Arrival<'a> {
    pub batch: &'a Batch,
    pub lines: Lines<'a>,
    pub ldts: Ldts,
    pub dating: Dating,
    pub started: Instant,
}

/// What became of a batch that was not refused.
pub enum Outcome {
    Skipped(Skipped),
    Loaded {
        entry: Box<Entry>,
        notes: Vec<String>,
    },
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
        batch, lines, ldts, ..
    } = *arrival;
    let reader = lines.reader;
    let source = reader.source;
    check_load_date(ldts)?;

    let started_at = txn.clock()?;
    let coverage = delivery::coverage(engine.model(), source, batch, ldts)?;
    let delivery = Delivery {
        source,
        namings: &pattern::namings(source)?,
        asker: if batch.is_scheduled {
            Asker::Schedule
        } else {
            Asker::Person
        },
        dating: arrival.dating,
        ldts,
        now: if batch.allow_future {
            None
        } else {
            Some(started_at)
        },
        inputs: &settle::identified_inputs(reader, ledger)?,
        coverage: &coverage,
        content: None,
    };

    // The same bytes need no parsing, and are the same batch even if the model has changed since.
    if let Some(skipped) = settle::skip_or_refuse(txn, ledger, reader, &delivery)? {
        return Ok(Outcome::Skipped(skipped));
    }

    let context = LoadContext {
        engine,
        txn,
        purpose: Purpose::Load,
        lines,
        route: &Route::through_leaves(engine.model(), source),
        ldts,
        load_id: ledger::next_id(txn)?,
        coverage: &coverage,
        is_newest: ledger.standing().all(|other| other.ldts < ldts),
        guards: Guards {
            shrink: !batch.allow_shrink,
            later_in_series: &settlement::later_in_series(&delivery, ledger),
        },
    };
    let staged = pipeline::stage(&context)?;

    // Other bytes may still be the same rows.
    let content = settle::content(reader, &staged);
    let delivery = Delivery {
        content: Some(&content),
        ..delivery
    };
    if let Some(skipped) = settle::skip_or_refuse(txn, ledger, reader, &delivery)? {
        return Ok(Outcome::Skipped(skipped));
    }

    let mut entry = Box::new(Entry {
        load_id: context.load_id,
        source: source.name.to_string(),
        ldts,
        rsrc: context.batch_rsrc().into(),
        content: content.digest,
        coverage: coverage.clone(),
        scopes: content.scopes,
        started_at,
        ..Entry::default()
    });
    let mut effects = Effects::new(engine);
    write(&context, staged, &mut effects, &mut entry)?;
    record(engine, txn, &effects, &mut entry, arrival.started)?;

    let notes = reader.take_notes();
    Ok(Outcome::Loaded { entry, notes })
}

fn check_load_date(ldts: Ldts) -> Result<()> {
    if ghost::is_load_date(ldts) {
        return Ok(());
    }

    Err(Error::usage(format!(
        "{ldts} is no load date: ghost rows and open ends have those; give the batch's own"
    )))
}

/// Writes the batch, and notes in its entry what it has read.
fn write<'a>(
    context: &LoadContext<'a>,
    staged: StagedBatch<'a>,
    effects: &mut Effects,
    entry: &mut Entry,
) -> Result<()> {
    let reader = context.lines.reader;

    // Writing mostly waits for the server, which leaves a core for the files' digests.
    let (written, inputs) = std::thread::scope(|scope| {
        let hashing = scope.spawn(|| settle::input_records(reader));
        let written = pipeline::write(context, staged, effects);
        (written, join(hashing))
    });

    // A file that has changed meanwhile explains any other failure.
    settle::check_unchanged(reader)?;
    let rows = written?;

    entry.inputs = inputs?;
    entry.rows_read = rows.read;
    entry.rows_skipped = rows.before_window + rows.stale;
    entry.rows_quarantined = rows.quarantined;
    add_notes(context, &rows, entry.started_at);
    Ok(())
}

fn add_notes(context: &LoadContext, rows: &RowCounts, now: Ldts) {
    let not_loaded = [
        (rows.before_window, "skipped, from before the window"),
        (rows.stale, "skipped, older than what the vault holds"),
        (rows.quarantined, "put into the table `quarantine`"),
    ];
    for (rows, fate) in not_loaded {
        if rows > 0 {
            context.note(format!("{} {fate}", count(rows, "row")));
        }
    }

    if context.ldts > now.next_midnight() {
        let note = "its load date is in the future; until then, no batch at the server's clock \
                    can follow it";
        context.note(note.into());
    }
}
