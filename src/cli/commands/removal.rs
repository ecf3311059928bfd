//! `purge` and `drop`, and how a command that cannot be undone asks first.

use clap::Args;
use rawvault::{Answer, ErrorKind, Heading, Ldts, Purge, Removed};

use super::summary::say_closed_changes;
use crate::cli::common::Common;
use crate::cli::exit::{Failure, Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::{can_ask, confirm, count, say};

pub const DRY_RUN: &str = "this was a dry run, and nothing has changed";

#[derive(Args)]
pub struct PurgeArgs {
    /// The first day or instant whose history stays
    #[arg(long, value_name = "DATE")]
    before: Ldts,
    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Args)]
pub struct DropArgs {
    /// A table that has left the model, with or without its prefix
    name: String,
    /// Why, for the ledger. A closed link needs it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    consent: Consent,
}

#[derive(Args)]
pub struct Consent {
    /// Do not ask
    #[arg(long)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}

impl Consent {
    /// Shows the `preview`'s lines and asks the `question`, unless --yes or --dry-run was given.
    pub fn ask(
        &self,
        command: &str,
        question: &str,
        preview: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<()> {
        if self.yes || self.dry_run {
            return Ok(());
        }
        for line in preview()? {
            say(line);
        }

        if !can_ask() {
            return Err(Failure::usage(format!(
                "{command} asks first, and this is no terminal; give --yes"
            )));
        }
        if !confirm(question) {
            return Err(Failure::new(ErrorKind::Refused, "nothing was changed"));
        }
        Ok(())
    }
}

pub fn purge(common: &Common, args: PurgeArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;
    let purge = Purge::before(args.before, &args.reason);

    let preview = || Ok(describe(vault.purge(&purge.clone().dry_run(true))?));
    args.consent
        .ask("purge", "Take this history away for good?", preview)?;

    let purged = vault.purge(&purge.dry_run(args.consent.dry_run))?;
    let done = format!(
        "the history before {} is purged, by entry {}; the files and backups still have it",
        args.before, purged.load_id
    );
    show(&purged, &args.consent, &done, out)?;

    say_closed_changes(&purged.closed_changes);
    let has_closed_changes = !purged.closed_changes.is_empty();
    Ok(Outcome::needing_attention_if(has_closed_changes))
}

pub fn drop_table(common: &Common, args: DropArgs, out: &mut Printer) -> Result<()> {
    let vault = common.open()?;
    let reason = args.reason.as_deref();

    let preview = || Ok(describe(vault.droppable(&args.name, reason)?));
    args.consent.ask("drop", "Drop this table?", preview)?;

    let dropped = if args.consent.dry_run {
        vault.droppable(&args.name, reason)?
    } else {
        vault.drop_table(&args.name, reason)?
    };
    show(
        &dropped,
        &args.consent,
        &format!("it is dropped, by entry {}", dropped.load_id),
        out,
    )
}

fn describe(removed: Removed) -> Vec<String> {
    let lines = removed
        .rows
        .iter()
        .map(|(table, rows)| format!("{table}: {} would go", count(*rows, "row")));
    lines.chain(removed.notes).collect()
}

fn show(removed: &Removed, consent: &Consent, done: &str, out: &mut Printer) -> Result<()> {
    removed.notes.iter().for_each(say);
    say(if consent.dry_run { DRY_RUN } else { done });

    out.begin(&[Heading::text("table"), Heading::number("rows_removed")])?;
    for (table, rows) in &removed.rows {
        out.filled_row([table, &rows.to_string()])?;
    }
    Ok(())
}
