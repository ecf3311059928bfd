//! `load`, `run` and `undo`.

use std::path::PathBuf;

use clap::Args;
use rawvault::{ErrorKind, Event, Ldts, LedgerEntry, RunOptions, Vault};

use super::summary::Summary;
use crate::cli::batch::{Assignment, BatchArgs};
use crate::cli::common::Common;
use crate::cli::exit::{Failure, Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::{can_ask, confirm, count, say};

#[derive(Args)]
pub struct LoadArgs {
    source: String,

    /// The batch's files; - is standard input, and INPUT=FILE is for one of the source's `inputs`
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// The load date; UTC if it names no zone. Default: {ldts} in the path, or else the server's
    /// clock
    #[arg(long, value_name = "T")]
    ldts: Option<Ldts>,

    #[command(flatten)]
    batch_args: BatchArgs,

    /// Refuse the batch unless this holds, such as 'count(*) = 2457'
    #[arg(long, value_name = "CONDITION")]
    expect: Vec<String>,

    /// Show what would be written, and roll it back
    #[arg(long)]
    dry_run: bool,

    /// Take a snapshot that is empty, or that loses over half of 20 rows or more
    #[arg(long)]
    allow_shrink: bool,

    /// Take a batch that is mostly older by `order_by` than the vault, and skip those rows
    #[arg(long)]
    allow_stale: bool,

    /// Take a load date that is more than two days ahead
    #[arg(long)]
    allow_future: bool,

    /// Take an --ldts that is older than the source's newest load, and restate the history after it
    #[arg(long)]
    late: bool,

    /// Take the place of the load that has the same date, or with no date the same file
    #[arg(long)]
    replace: bool,

    /// Load this batch of a delta or CDC source as a full snapshot
    #[arg(long)]
    as_snapshot: bool,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn load(common: &Common, args: LoadArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;
    let source = vault.model().source_outline(&args.source)?;
    let mut batch = args
        .batch_args
        .batch(&source, &args.files, args.ldts)
        .dry_run(args.dry_run)
        .allow_shrink(args.allow_shrink)
        .allow_stale(args.allow_stale)
        .allow_future(args.allow_future)
        .late(args.late)
        .replace(args.replace)
        .as_snapshot(args.as_snapshot);
    if let Some(reason) = &args.reason {
        batch = batch.reason(reason);
    }
    for condition in &args.expect {
        batch = batch.expect(condition);
    }

    let mut summary = Summary::default();
    let mut has_batches = false;
    let loading = vault.load_with(&source.name, &batch, |loaded| {
        has_batches = true;
        summary.add_batch(&loaded);
    });
    if loading.is_ok() && !has_batches {
        say(format!(
            "{}: the input has no rows, and so no batch; nothing to do",
            source.name
        ));
    }

    // The batches before one that failed are committed, so they are printed in any case.
    let printing = summary.print(out);
    loading?;
    printing
}

#[derive(Args)]
pub struct RunArgs {
    /// Only these sources
    #[arg(value_name = "SOURCE")]
    sources: Vec<String>,

    /// The load date of the batches that have none of their own. Default: the server's clock
    #[arg(long, value_name = "T")]
    ldts: Option<Ldts>,

    /// Fail if the vault is behind the model, and change no table
    #[arg(long, conflicts_with = "backfill")]
    no_migrate: bool,

    /// A variable for paths and query parameters
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = Assignment::parse)]
    variables: Vec<Assignment>,

    /// First read the old files of this element's sources into the journal, and fill it
    #[arg(long, value_name = "NAME", conflicts_with = "dry_run")]
    backfill: Vec<String>,

    /// Show what would be loaded, skipped and refused, and roll it back
    #[arg(long)]
    dry_run: bool,

    /// Take batches that are mostly older by `order_by` than the vault, and skip those rows
    #[arg(long)]
    allow_stale: bool,

    /// Take load dates that are more than two days ahead
    #[arg(long)]
    allow_future: bool,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(common: &Common, args: RunArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;
    let mut options = RunOptions::default()
        .dry_run(args.dry_run)
        .allow_stale(args.allow_stale)
        .allow_future(args.allow_future)
        .ldts(args.ldts)
        .migrate(!args.no_migrate);
    for source in &args.sources {
        options = options.source(source);
    }
    if let Some(reason) = &args.reason {
        options = options.reason(reason);
    }
    for variable in &args.variables {
        options = options.variable(&variable.name, &variable.value);
    }

    out.treat_table_as_message();
    let mut summary = Summary::of_run();
    for element in &args.backfill {
        backfill(&vault, element, args.reason.as_deref(), &mut summary)?;
    }

    let mut failures = Vec::new();
    vault.run_with(&options, |event| {
        if let Event::Failed { error, .. } = &event {
            failures.push(error.kind());
        }
        summary.add_event(event);
    })?;
    if summary.is_empty() && failures.is_empty() {
        say("nothing to load");
    }

    let printing = summary.print(out);
    check_no_failures(&failures)?;
    printing
}

fn backfill(
    vault: &Vault,
    element: &str,
    reason: Option<&str>,
    summary: &mut Summary,
) -> Result<()> {
    let backfill = vault.backfill(element, reason)?;

    for note in backfill.notes {
        say(format!("{element}: {note}"));
    }
    match backfill.entry {
        Some(entry) => {
            say(format!("{element}: backfilled, as entry {}", entry.load_id));
            summary.add_entry(&entry);
        }
        None => say(format!("{element} has every load; nothing to backfill")),
    }

    Ok(())
}

fn check_no_failures(failures: &[ErrorKind]) -> Result<()> {
    // The kinds that a retry cannot mend sort first, so one of those decides the exit status.
    let Some(&kind) = failures.iter().min() else {
        return Ok(());
    };

    let failures = count(failures.len() as u64, "failure");
    Err(Failure::new(kind, format!("the run had {failures}")))
}

#[derive(Args)]
pub struct UndoArgs {
    /// Its number in the ledger
    load: i64,

    /// Do not ask
    #[arg(long)]
    yes: bool,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn undo(common: &Common, args: UndoArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;
    let load = vault.undoable(args.load)?;
    if !args.yes {
        ask_before_undoing(&load)?;
    }

    let undo = vault.undo_with(load.load_id, args.reason.as_deref())?;
    say(format!(
        "{} at {}: load {} is undone, by entry {}",
        load.source, load.ldts, load.load_id, undo.load_id
    ));

    if let Some(restated) = &undo.restated {
        say(format!("  it has restated {restated}"));
    }

    let mut summary = Summary::default();
    summary.add_entry(&undo);
    summary.print(out)
}

fn ask_before_undoing(load: &LedgerEntry) -> Result<()> {
    if !can_ask() {
        return Err(Failure::usage(
            "undo asks first, and this is no terminal; give --yes",
        ));
    }

    let question = format!(
        "Undo load {} ({} at {}), which wrote {}?",
        load.load_id,
        load.source,
        load.ldts,
        count(load.rows_written() as u64, "row")
    );
    if !confirm(&question) {
        return Err(Failure::new(ErrorKind::Refused, "nothing was undone"));
    }

    Ok(())
}
