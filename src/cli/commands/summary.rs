//! What `load`, `run` and `undo` tell of their work.

use std::collections::BTreeMap;
use std::io;

use rawvault::{Answer, Heading, Ldts, LedgerEntry, Loaded, Status};

use crate::cli::exit::{Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::{clear_progress, count, say};

/// The rows written to each table. They are printed at the end, so that a closed pipe cannot stop
/// a run halfway.
#[derive(Default)]
pub struct Summary {
    lines: Vec<Line>,
    outcome: Outcome,
}

struct Line {
    load_id: i64,
    source: String,
    ldts: Ldts,
    table: String,
    rows: i64,
}

impl Summary {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    /// Adds a batch, and says at once what became of it.
    pub fn add_batch(&mut self, loaded: &Loaded) {
        let source = &loaded.source;
        say(format!("{source} at {}: {}", loaded.ldts, describe(loaded)));

        for note in &loaded.notes {
            say(format!("  {note}"));
        }

        if matches!(loaded.status, Status::Loaded | Status::DryRun) {
            self.add(loaded.load_id, source, loaded.ldts, &loaded.written);
        }

        for change in &loaded.closed_changes {
            say(format!(
                "  it has changed {change}; `rawvault diff` and `balance` show the net change with --since-close"
            ));
        }
        if loaded.is_all_quarantined() {
            say("  every row was quarantined; the table `quarantine` says why");
        }
        if loaded.needs_attention() {
            self.outcome = Outcome::NeedsAttention;
        }
    }

    /// Adds an undo or a backfill.
    pub fn add_entry(&mut self, entry: &LedgerEntry) {
        self.add(entry.load_id, &entry.source, entry.ldts, &entry.written);
    }

    /// Prints the result. The outcome holds even if the reader has gone.
    pub fn print(self, out: &mut Printer) -> Result<Outcome> {
        clear_progress();

        // A program gets a result even if it is empty.
        if !self.is_empty() || !out.is_for_people() {
            out.unless_closed(|out| self.write(out))?;
        }

        Ok(self.outcome)
    }

    fn add(&mut self, load_id: i64, source: &str, ldts: Ldts, written: &BTreeMap<String, i64>) {
        for (table, &rows) in written {
            self.lines.push(Line {
                load_id,
                source: source.into(),
                ldts,
                table: table.clone(),
                rows,
            });
        }
    }

    fn write(&self, out: &mut Printer) -> io::Result<()> {
        out.begin(&[
            Heading::number("load_id"),
            Heading::text("source"),
            Heading::text("ldts"),
            Heading::text("table"),
            Heading::number("rows"),
        ])?;

        for line in &self.lines {
            out.filled_row([
                &line.load_id.to_string(),
                &line.source,
                &line.ldts.to_string(),
                &line.table,
                &line.rows.to_string(),
            ])?;
        }

        out.finish()
    }
}

fn describe(loaded: &Loaded) -> String {
    let load_id = loaded.load_id;
    let read = count(loaded.rows_read, "row");
    let written: i64 = loaded.written.values().sum();

    match loaded.status {
        Status::Loaded => format!("load {load_id}, {read} read, {written} written"),
        Status::DryRun => format!("{read} read, {written} written, and rolled back (dry run)"),
        Status::AlreadyLoaded => format!("already loaded, as load {load_id}; nothing to do"),
        Status::Undone => format!(
            "skipped, because this content was undone (load {load_id}); correct it, or name it to \
             `rawvault load`"
        ),
    }
}
