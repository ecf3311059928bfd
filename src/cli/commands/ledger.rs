//! `loads`: the ledger, or the refusals.

use clap::Args;
use rawvault::{Answer, Heading, LedgerEntry, Loads, RefusedBatch};

use crate::cli::common::Common;
use crate::cli::exit::Result;
use crate::cli::output::Printer;

#[derive(Args)]
pub struct LoadsArgs {
    /// Only this source's entries
    source: Option<String>,

    /// Show the batches that were refused, and why
    #[arg(long)]
    refused: bool,
}

/// A column of the ledger, and how to get its value from an entry.
struct Column {
    heading: Heading,
    value: fn(&LedgerEntry) -> String,
}

pub fn loads(common: &Common, args: LoadsArgs, out: &mut Printer) -> Result<()> {
    let vault = common.open()?;
    let question = match &args.source {
        Some(source) => Loads::of(source),
        None => Loads::all(),
    };

    if args.refused {
        print_refusals(&vault.refusals(&question)?, out)
    } else {
        print_entries(&vault.loads(&question)?, out)
    }
}

fn print_entries(entries: &[LedgerEntry], out: &mut Printer) -> Result<()> {
    let mut columns = main_columns();
    if !out.is_for_people() {
        columns.extend(detail_columns());
        columns.extend(restatement_columns());
    } else if entries
        .iter()
        .any(|entry| entry.restated.is_some() || entry.reason.is_some())
    {
        columns.extend(restatement_columns());
    }

    let headings = columns.iter().map(|column| column.heading.clone());
    out.begin(&headings.collect::<Vec<_>>())?;

    for entry in entries {
        let values: Vec<String> = columns.iter().map(|column| (column.value)(entry)).collect();
        let cells: Vec<_> = values.iter().map(|value| null_if_empty(value)).collect();
        out.row(&cells)?;
    }

    Ok(())
}

fn main_columns() -> Vec<Column> {
    vec![
        number("load_id", |entry| entry.load_id.to_string()),
        text("source", |entry| entry.source.clone()),
        text("ldts", |entry| entry.ldts.to_string()),
        text("status", |entry| entry.status.to_string()),
        number("rows_read", |entry| entry.rows_read.to_string()),
        number("rows_written", |entry| entry.rows_written().to_string()),
        number("duration_ms", |entry| {
            entry.duration.as_millis().to_string()
        }),
        text("inputs", |entry| entry.inputs.join(", ")),
    ]
}

/// These would make a table too wide to read.
fn detail_columns() -> Vec<Column> {
    vec![
        number("rows_skipped", |entry| entry.rows_skipped.to_string()),
        number("rows_quarantined", |entry| {
            entry.rows_quarantined.to_string()
        }),
        Column {
            heading: Heading::json("written"),
            value: |entry| serde_json::json!(entry.written).to_string(),
        },
        text("content", |entry| entry.content.clone()),
        text("started_at", |entry| entry.started_at.to_string()),
        text("chain", |entry| entry.chain.clone()),
    ]
}

fn restatement_columns() -> Vec<Column> {
    vec![
        number("replaces", |entry| {
            entry
                .replaces
                .map_or(String::new(), |load| load.to_string())
        }),
        text("run_by", |entry| entry.run_by.clone().unwrap_or_default()),
        text("reason", |entry| entry.reason.clone().unwrap_or_default()),
        text("restated", |entry| {
            entry.restated.clone().unwrap_or_default()
        }),
    ]
}

fn text(name: &str, value: fn(&LedgerEntry) -> String) -> Column {
    let heading = Heading::text(name);

    Column { heading, value }
}

fn number(name: &str, value: fn(&LedgerEntry) -> String) -> Column {
    let heading = Heading::number(name);

    Column { heading, value }
}

fn null_if_empty(value: &str) -> Option<&str> {
    if value.is_empty() { None } else { Some(value) }
}

fn print_refusals(batches: &[RefusedBatch], out: &mut Printer) -> Result<()> {
    out.begin(&["refused_at", "source", "ldts", "inputs", "reason"].map(Heading::text))?;

    for batch in batches {
        out.row(&[
            Some(&batch.refused_at.to_string()),
            Some(&batch.source),
            batch.ldts.map(String::from).as_deref(),
            Some(&batch.inputs),
            Some(&batch.reason),
        ])?;
    }

    Ok(())
}
