//! `migrate` and `rebuild`.

use clap::Args;
use rawvault::{Answer, Heading, Migration, Rebuild, RebuiltTable};

use super::removal::DRY_RUN;
use super::summary::say_closed_changes;
use crate::cli::common::Common;
use crate::cli::exit::{Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::say;

const NOTHING_TO_MIGRATE: &str = "the vault fits the model; nothing to do";

#[derive(Args)]
pub struct MigrateArgs {
    /// Print the SQL, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn migrate(common: &Common, args: MigrateArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;

    if args.dry_run {
        match vault.migration_script()? {
            Some(script) => out.text(script)?,
            None => say(NOTHING_TO_MIGRATE),
        }
        return Ok(Outcome::Done);
    }

    // A program gets a result even if it is empty.
    let Migration {
        changes,
        failures,
        closed_changes,
        ..
    } = vault.migrate_in_detail()?;
    if !changes.is_empty() || !out.is_for_people() {
        out.begin(&[Heading::text("change")])?;
    }
    for change in &changes {
        out.filled_row([change])?;
    }

    for failure in &failures {
        say(failure);
    }
    say_closed_changes(&closed_changes);
    if !failures.is_empty() || !closed_changes.is_empty() {
        return Ok(Outcome::NeedsAttention);
    }

    if changes.is_empty() {
        say(NOTHING_TO_MIGRATE);
    }
    Ok(Outcome::Done)
}

#[derive(Args)]
pub struct RebuildArgs {
    /// A table of the model, with or without its prefix
    name: String,

    /// Why, for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// Show how many rows would come, go and change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Drop what former sources have loaded, and all else that the new tables cannot be given
    #[arg(long)]
    allow_loss: bool,
}

pub fn rebuild(common: &Common, args: RebuildArgs, out: &mut Printer) -> Result<Outcome> {
    let rebuild = Rebuild::of(&args.name)
        .reason(args.reason.as_deref())
        .dry_run(args.dry_run)
        .allow_loss(args.allow_loss);
    let tables = common.open()?.rebuild_with(&rebuild)?;

    let mut closed_changes = Vec::new();
    for rebuilt in &tables {
        rebuilt.notes.iter().for_each(say);
        closed_changes.extend(rebuilt.closed_change.clone());
    }
    say_closed_changes(&closed_changes);

    if args.dry_run {
        say(DRY_RUN);
        show_counts(&tables, out)?;
        return Ok(Outcome::Done);
    }

    out.begin(&[Heading::text("table"), Heading::number("rows_written")])?;
    for rebuilt in tables {
        out.filled_row([&rebuilt.table, &rebuilt.rows_written.to_string()])?;
    }

    Ok(Outcome::needing_attention_if(!closed_changes.is_empty()))
}

fn show_counts(tables: &[RebuiltTable], out: &mut Printer) -> Result<()> {
    let mut headings = vec![Heading::text("table")];
    headings.extend(["rows_added", "rows_removed", "rows_changed"].map(Heading::number));
    out.begin(&headings)?;

    for table in tables {
        let [added, removed, changed] =
            [table.rows_added, table.rows_removed, table.rows_changed].map(|rows| rows.to_string());
        out.filled_row([&table.table, &added, &removed, &changed])?;
    }
    Ok(())
}
