//! `erase`.

use std::path::{Path, PathBuf};

use clap::Args;
use rawvault::{Answer, Erasure, Heading};

use super::removal::{Consent, DRY_RUN};
use crate::cli::common::Common;
use crate::cli::exit::{Failure, Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::{count, say};

#[derive(Args)]
pub struct EraseArgs {
    /// The hub whose keys name people
    hub: String,

    /// Their keys. A key of several parts takes a value for each
    #[arg(value_name = "KEY", required_unless_present = "keys_from")]
    keys: Vec<String>,

    /// A file with a key on each line, and commas between a key's parts
    #[arg(long = "keys", value_name = "FILE")]
    keys_from: Option<PathBuf>,

    /// Why, for the ledger. It should name nobody
    #[arg(long, value_name = "TEXT")]
    reason: String,

    #[command(flatten)]
    consent: Consent,

    /// End the erasure, so that later batches keep these people's values
    #[arg(long)]
    lift: bool,
}

pub fn erase(common: &Common, args: EraseArgs, out: &mut Printer) -> Result<Outcome> {
    let vault = common.open()?;

    let mut erasure = Erasure::of(&args.hub, &args.reason).lift(args.lift);
    for key in args.keys.chunks(vault.key_parts(&args.hub)?.len()) {
        erasure = erasure.key(key);
    }
    if let Some(path) = &args.keys_from {
        for key in read_keys(path)? {
            erasure = erasure.key(&key);
        }
    }

    let question = if args.lift {
        "Keep their values from now on?"
    } else {
        "Erase these values for good?"
    };
    args.consent.ask("erase", question, || {
        let preview = vault.erase(&erasure.clone().dry_run(true))?;
        let lines = preview
            .rows
            .iter()
            .map(|(table, rows)| format!("{table}: {} would change", count(*rows, "row")));
        Ok(lines.chain(preview.notes).collect())
    })?;
    let erased = vault.erase(&erasure.dry_run(args.consent.dry_run))?;

    for note in erased.lake_notes.iter().chain(&erased.notes) {
        say(note);
    }
    if args.consent.dry_run {
        say(DRY_RUN);
    } else if args.lift {
        say(format!(
            "the erasure is lifted, by entry {}; later batches keep their values",
            erased.load_id
        ));
    } else {
        say(format!(
            "their values are erased, by entry {}; the files and backups still have them",
            erased.load_id
        ));
    }

    out.begin(&[Heading::text("table"), Heading::number("rows_changed")])?;
    for (table, rows) in &erased.rows {
        out.filled_row([table, &rows.to_string()])?;
    }

    Ok(Outcome::needing_attention_if(!erased.notes.is_empty()))
}

fn read_keys(path: &Path) -> Result<Vec<csv::StringRecord>> {
    let unreadable = |error: &dyn std::error::Error| {
        Failure::usage(format!("--keys {}: {error}", path.display()))
    };

    let bytes = std::fs::read(path).map_err(|error| unreadable(&error))?;
    let (text, _, _) = encoding_rs::UTF_8.decode(&bytes);
    // A line of spaces is blank, and not the key NULL.
    let lines: Vec<&str> = text
        .lines()
        .filter(|line| !line.trim().is_empty())
        .collect();
    let text = lines.join("\n");

    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .from_reader(text.as_bytes());

    reader
        .into_records()
        .map(|record| record.map_err(|error| unreadable(&error)))
        .collect()
}
