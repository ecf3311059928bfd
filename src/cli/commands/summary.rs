//! What `load`, `run` and `undo` tell of their work.

use std::collections::BTreeMap;
use std::io;

use rawvault::{
    Answer, Event, Heading, Ldts, LedgerEntry, Loaded, Refusal, Status, mask_passwords,
};

use crate::cli::exit::{Outcome, Result};
use crate::cli::output::Printer;
use crate::cli::terminal::{clear_progress, count, say};

/// The rows written to each table. They are printed at the end, so that a closed pipe cannot stop
/// a run halfway.
#[derive(Default)]
pub struct Summary {
    lines: Vec<Line>,
    outcome: Outcome,
    /// In the summary of `run`, a program also gets a line for each batch that was not loaded.
    is_of_run: bool,
}

/// What a batch has written to one table, or why it has written nothing.
#[derive(Clone)]
struct Line {
    source: String,
    ldts: Option<Ldts>,
    load_id: Option<i64>,
    written: Option<(String, i64)>,
    status: &'static str,
    message: Option<String>,
}

impl Summary {
    pub fn of_run() -> Summary {
        Summary {
            is_of_run: true,
            ..Summary::default()
        }
    }

    /// Whether nothing was written.
    pub fn is_empty(&self) -> bool {
        self.lines.iter().all(|line| line.written.is_none())
    }

    /// Adds what a run has to say, and says it at once.
    pub fn add_event(&mut self, event: Event) {
        match event {
            // A scheduled run meets the loaded batches every time, so they get no message.
            Event::Loaded(loaded) if loaded.status == Status::AlreadyLoaded => {
                self.add_skipped(&loaded)
            }
            Event::Loaded(loaded) => self.add_batch(&loaded),
            Event::Waiting {
                source,
                ldts,
                message,
            } => {
                say(&message);
                self.add_unloaded(source, ldts, "pending", message);
            }
            Event::Held {
                source,
                ldts,
                message,
            } => {
                say(&message);
                self.add_unloaded(source, ldts, "held", message);
            }
            Event::Failed {
                source,
                ldts,
                error,
            } => {
                let status = match error.refusal() {
                    Some(Refusal::HeldBack { .. }) => "held",
                    Some(_) => "refused",
                    None => "failed",
                };
                say(format!("error: {error}"));
                self.add_unloaded(source, ldts, status, error.to_string());
            }
            Event::Concern { source, message } => {
                say(format!("{source}: {message}"));
                self.outcome = Outcome::NeedsAttention;
            }
            Event::Note(note) => say(note),
            _ => {}
        }
    }

    /// Adds a batch, and says at once what became of it.
    pub fn add_batch(&mut self, loaded: &Loaded) {
        let source = &loaded.source;
        say(format!("{source} at {}: {}", loaded.ldts, describe(loaded)));

        for note in loaded.notes.iter().chain(&loaded.unfilled) {
            say(format!("  {note}"));
        }

        let remarks = [&loaded.notes[..], &loaded.unfilled, &loaded.closed_changes].concat();
        let message = Some(remarks.join("; ")).filter(|message| !message.is_empty());
        let line = |status| Line {
            source: source.clone(),
            ldts: Some(loaded.ldts),
            load_id: Some(loaded.load_id),
            written: None,
            status,
            message,
        };
        match loaded.status {
            Status::Loaded => self.add(line("loaded"), &loaded.written),
            Status::DryRun => self.add(line("pending"), &loaded.written),
            Status::Undone if loaded.is_withdrawn => self.add(line("loaded"), &loaded.written),
            Status::AlreadyLoaded | Status::Undone => self.add_skipped(loaded),
        }

        say_closed_changes(&loaded.closed_changes);
        if loaded.is_all_quarantined() {
            say("  every row was quarantined; the table `quarantine` says why");
        }
        if loaded.needs_attention() {
            self.outcome = Outcome::NeedsAttention;
        }
    }

    /// Adds an undo or a backfill.
    pub fn add_entry(&mut self, entry: &LedgerEntry) {
        let line = Line {
            source: entry.source.clone(),
            ldts: Some(entry.ldts),
            load_id: Some(entry.load_id),
            written: None,
            status: "loaded",
            message: None,
        };

        self.add(line, &entry.written);

        say_closed_changes(&entry.closed_changes);
        if !entry.closed_changes.is_empty() {
            self.outcome = Outcome::NeedsAttention;
        }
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

    fn add(&mut self, batch: Line, written: &BTreeMap<String, i64>) {
        for (table, &rows) in written {
            self.lines.push(Line {
                written: Some((table.clone(), rows)),
                ..batch.clone()
            });
        }
    }

    fn add_skipped(&mut self, loaded: &Loaded) {
        self.add_unloaded(
            loaded.source.clone(),
            Some(loaded.ldts),
            "skipped",
            describe(loaded),
        );
    }

    fn add_unloaded(
        &mut self,
        source: String,
        ldts: Option<Ldts>,
        status: &'static str,
        message: String,
    ) {
        self.lines.push(Line {
            source,
            ldts,
            load_id: None,
            written: None,
            status,
            message: Some(mask_passwords(&message)),
        });
    }

    fn write(&self, out: &mut Printer) -> io::Result<()> {
        let has_statuses = self.is_of_run && !out.is_for_people();

        let mut headings = vec![
            Heading::number("load_id"),
            Heading::text("source"),
            Heading::text("ldts"),
            Heading::text("table"),
            Heading::number("rows"),
        ];
        if has_statuses {
            headings.extend(["status", "message"].map(Heading::text));
        }
        out.begin(&headings)?;

        for line in self
            .lines
            .iter()
            .filter(|line| has_statuses || line.written.is_some())
        {
            let (table, rows) = line.written.clone().unzip();
            let cells = [
                line.load_id.map(|load_id| load_id.to_string()),
                Some(line.source.clone()),
                line.ldts.map(|ldts| ldts.to_string()),
                table,
                rows.map(|rows| rows.to_string()),
                Some(line.status.into()),
                line.message.clone(),
            ];
            out.row(&cells.each_ref().map(Option::as_deref)[..headings.len()])?;
        }

        out.finish()
    }
}

fn describe(loaded: &Loaded) -> String {
    let load_id = loaded.load_id;
    let read = count(loaded.rows_read, "row");

    // A correction can take more rows out of the tables than it puts in.
    let written = match loaded.written.values().sum::<i64>() {
        net @ ..0 => format!("{} fewer in the tables", net.unsigned_abs()),
        net => format!("{net} written"),
    };

    match loaded.status {
        Status::Loaded => format!("load {load_id}, {read} read, {written}"),
        Status::DryRun => format!("{read} read, {written}, and rolled back (dry run)"),
        Status::AlreadyLoaded => format!("already loaded, as load {load_id}; nothing to do"),
        Status::Undone if loaded.is_withdrawn => {
            format!("load {load_id} is taken back, to follow the tables that it reads")
        }
        Status::Undone => format!(
            "skipped, because this content was undone (load {load_id}); correct it, or name it to \
             `rawvault load`"
        ),
    }
}

/// Says what a command has changed in closed periods.
pub fn say_closed_changes(changes: &[String]) {
    for change in changes {
        say(format!(
            "  it has changed {change}; `rawvault diff` and `balance` show the net change with --since-close"
        ));
    }
}
