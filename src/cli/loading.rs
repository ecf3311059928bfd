//! The commands that change the vault.

use std::path::PathBuf;
use std::sync::Mutex;

use super::args::Partial;
use super::output::Printer;
use super::terminal::{clear_progress, confirm, say};
use crate::answer::{Answer, headings};
use crate::error::{Error, ErrorKind, Result, count};
use crate::ledger::{Entry, LoadId};
use crate::load::{Batch, Event, Loaded, Loader, RunOptions, Status, Variables};
use crate::model::Source;
use crate::spill::lock;
use crate::store::{Access, ledger};
use crate::value::{Ldts, Type};

pub fn batch(source: &Source, files: &[PathBuf], ldts: Option<Ldts>, partial: Partial) -> Batch {
    let add = |batch: Batch, path: &PathBuf| match path.to_str().and_then(|text| text.split_once('=')) {
        Some((input, file))
            if !path.exists()
                && (source.inputs.len() > 1 || *source.inputs[0].name == *input)
                && !input.contains('/') =>
        {
            batch.input(input, file)
        }
        _ => batch.file(path),
    };
    let mut batch = files.iter().fold(Batch::new(), add);
    (batch.ldts, batch.window, batch.scopes, batch.variables) =
        (ldts, partial.window, partial.scopes, Variables(partial.variables.into_iter().collect()));
    batch
}

/// The rows written to each table. It is printed at the end, so that a closed pipe cannot stop a run halfway.
#[derive(Default)]
struct Summary {
    rows: Vec<[String; 5]>,
    needs_attention: bool,
}

impl Summary {
    fn add<'a>(
        &mut self,
        load: i64,
        source: &str,
        ldts: Ldts,
        written: impl IntoIterator<Item = (&'a String, &'a i64)>,
    ) {
        self.rows.extend(
            written.into_iter().map(|(table, rows)| {
                [load.to_string(), source.into(), ldts.to_string(), table.clone(), rows.to_string()]
            }),
        );
    }

    fn loaded(&mut self, loaded: Loaded, says_repeats: bool) {
        let Loaded { load_id, source, ldts, .. } = &loaded;
        let rows = format!("{} read, {} written", count(loaded.rows_read, "row"), loaded.written.values().sum::<i64>());
        match loaded.status {
            Status::Loaded => say(format!("{source} at {ldts}: load {load_id}, {rows}")),
            Status::DryRun => say(format!("{source} at {ldts}: {rows}, and rolled back (dry run)")),
            Status::AlreadyLoaded if says_repeats => {
                say(format!("{source} at {ldts}: already loaded, as load {load_id}; nothing to do"))
            }
            Status::AlreadyLoaded => return,
            Status::Undone => say(format!(
                "{source} at {ldts}: skipped, because this content was undone (load {load_id}); correct it, or name it to `rawvault load`"
            )),
        }
        if matches!(loaded.status, Status::Loaded | Status::DryRun) {
            loaded.notes.iter().for_each(|note| say(format!("  {note}")));
            self.add(*load_id, source, *ldts, &loaded.written);
        }
        if loaded.needs_attention() {
            say("  every row was quarantined; the table `quarantine` says why");
            self.needs_attention = true;
        }
    }

    fn print(self, out: &mut Printer) -> Result<()> {
        clear_progress();
        out.needs_attention = self.needs_attention;
        if self.rows.is_empty() && out.is_for_people() {
            return Ok(());
        }
        out.begin(&headings([
            ("load_id", Type::Bigint),
            ("source", Type::Text),
            ("ldts", Type::Timestamptz),
            ("table", Type::Text),
            ("rows", Type::Bigint),
        ]))?;
        self.rows.into_iter().try_for_each(|row| out.row(&row.map(Some).into_iter().collect()))?;
        out.end(true)
    }
}

pub fn load(loader: &Loader, source: &str, batch: &Batch, out: &mut Printer) -> Result<()> {
    let (mut summary, mut batches) = (Summary::default(), 0);
    let outcome = loader.load(source, batch, &mut |loaded| {
        batches += 1;
        summary.loaded(loaded, true);
    });
    if outcome.is_ok() && batches == 0 {
        say(format!("{source}: the input has no rows, and so no batch; nothing to do"));
    }
    outcome.and(summary.print(out))
}

pub fn run(loader: &Loader, options: &RunOptions, backfills: &[String], out: &mut Printer) -> Result<()> {
    let state = Mutex::new((Summary::default(), Vec::<ErrorKind>::new()));
    for name in backfills {
        match loader.backfill(name)? {
            Some(entry) => {
                say(format!("{name}: backfilled, as entry {}", entry.load_id));
                lock(&state).0.add(entry.load_id.0, &entry.source, entry.ldts, &entry.written);
            }
            None => say(format!("{name} has missed no load; nothing to backfill")),
        }
    }
    loader.run(options, &|event| match event {
        Event::Loaded(loaded) => lock(&state).0.loaded(loaded, false),
        Event::Note(note) => say(note),
        Event::Failed(error) => {
            say(format!("error: {error}"));
            lock(&state).1.push(error.kind());
        }
    })?;
    let (summary, failures) = std::mem::take(&mut *lock(&state));
    if summary.rows.is_empty() && failures.is_empty() {
        say("nothing to load");
    }
    // What a retry cannot mend counts first.
    let outcome = failures.iter().min().map_or(Ok(()), |&kind| {
        Err(Error::new(kind, format!("the run had {}", count(failures.len() as u64, "failure"))))
    });
    outcome.and(summary.print(out))
}

pub fn migrate(loader: &Loader, dry_run: bool, out: &mut Printer) -> Result<()> {
    let is_current = if dry_run {
        loader.migration_script()?.map(|script| out.text(script)).transpose()?.is_none()
    } else {
        let changes = loader.migrate()?;
        if !changes.is_empty() || !out.is_for_people() {
            out.begin(&headings([("change", Type::Text)]))?;
        }
        changes.iter().try_for_each(|change| out.row(&[Some(change)].into_iter().collect()))?;
        changes.is_empty()
    };
    if is_current {
        say("the vault fits the model; nothing to do")
    }
    Ok(())
}

pub fn rebuild(loader: &Loader, name: &str, out: &mut Printer) -> Result<()> {
    let written = loader.rebuild(name)?;
    out.begin(&headings([("table", Type::Text), ("rows_written", Type::Bigint)]))?;
    written
        .into_iter()
        .try_for_each(|(table, rows)| out.row(&[Some(table), Some(rows.to_string())].into_iter().collect()))
}

pub fn undo(loader: &Loader, load: LoadId, yes: bool, out: &mut Printer) -> Result<()> {
    let ledger = loader.store.open(Access::Read)?.as_ref().map(ledger::all).transpose()?.unwrap_or_default();
    let Entry { source, ldts, written, .. } = loader.undoable(&ledger, load)?;
    let question = format!(
        "Undo load {load} ({source} at {ldts}), which wrote {}?",
        count(written.values().sum::<i64>() as u64, "row")
    );
    match if yes { Some(true) } else { confirm(&question) } {
        None => return Err(Error::usage("undo asks first, and this is no terminal; give --yes")),
        Some(false) => return Err(Error::refused("nothing was undone")),
        Some(true) => {}
    }
    let (entry, mut summary) = (loader.undo(load)?, Summary::default());
    say(format!("{source} at {ldts}: load {load} is undone, by entry {}", entry.load_id));
    summary.add(entry.load_id.0, &source, ldts, &entry.written);
    summary.print(out)
}
