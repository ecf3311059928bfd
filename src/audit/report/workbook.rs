//! The auditor's workbook. It can be checked against the loaded files, with no access to the database.

use super::changes::latest_change;
use super::sheets::Sheets;
use super::verdict::Verdict;
use crate::answer::{Answer, Heading};
use crate::audit::balance::{Balance, RollForward, balance};
use crate::audit::closes::{TotalColumns, closes};
use crate::audit::diff::{Diff, diff};
use crate::engine::Engine;
use crate::error::{ErrorKind, Refusal, Result, list};
use crate::ledger::{ClosedDays, Entry, Ledger, closes_of};
use crate::model::Element;
use crate::store::ledger;
use crate::store::schema::Store;
use crate::value::{Ldts, Row, Type};

const FILES_NAMED: usize = 50;

struct Writer<'a> {
    store: &'a Store,
    /// Each question is asked as of its last entry, so that the sheets agree even while loads go on.
    ledger: &'a Ledger,
    sheets: Sheets,
    /// The lines of the sheet About, each with its subject.
    about: Vec<(String, String)>,
}

pub fn workbook(engine: &Engine, verdict: &Verdict) -> Result<Vec<u8>> {
    let model = engine.model();
    let ledger = &ledger::all(&engine.store.read()?, model)?;
    let mut writer = Writer {
        store: &engine.store,
        ledger,
        sheets: Sheets::default(),
        about: Vec::new(),
    };

    if let Some(description) = &model.description {
        writer.say("vault", description);
    }
    if let Some(Entry { load_id, chain, .. }) = ledger.entries.last() {
        writer.say(
            "ledger",
            format!("The sheets are as of entry {load_id}. The head of the chain is {chain}."),
        );
    }
    for concern in &verdict.concerns {
        writer.say(&concern.source, &concern.text);
    }

    if ledger.entries.iter().any(|entry| entry.closing.is_some()) {
        closes(
            &engine.store,
            None,
            TotalColumns::ForEach,
            writer.sheets.start("Closes"),
        )?;
    }
    for link in model.elements.iter().filter(|element| element.has_facts()) {
        writer.add_link(link)?;
    }

    let Writer {
        mut sheets, about, ..
    } = writer;
    add_files(sheets.start("Files"), ledger)?;
    add_entries(sheets.start("Loads"), ledger.entries.iter())?;
    add_entries(sheets.start("Restatements"), ledger.restatements())?;
    verdict.findings.write(sheets.start("Verify"))?;

    sheets
        .start("About")
        .begin(&["subject", "note"].map(Heading::text))?;
    for (subject, note) in about {
        sheets.row(&Row::from_iter([Some(subject), Some(note)]))?;
    }
    sheets.finish()
}

impl Writer<'_> {
    fn say(&mut self, subject: &str, note: impl Into<String>) {
        self.about.push((subject.into(), note.into()));
    }

    /// Adds a link's sums by its first hub, and its changed lines.
    fn add_link(&mut self, link: &Element) -> Result<()> {
        let known_at = self.ledger.entries.last().map(|entry| entry.load_id.0);
        let first_role = link.roles().iter().next().expect("a link has a hub");
        let sums = Balance::of(&link.table)
            .by(&first_role.name)
            .known_at(known_at);
        let changes = Diff::of(&link.table).known_at(known_at);
        self.add_closed_totals(link, &sums)?;

        let roll_forward = sums.roll_forward(RollForward::Wide).totals(true);
        let (roll_forward, changes, coverage) = match (ClosedDays::standing(self.ledger, &link.table), latest_change(self.ledger, link)) {
            (Some(days), _) => (
                roll_forward.since_close(true),
                Some(changes.after_any_close()),
                format!(
                    "Its roll-forward covers the period through {}, since each day was closed or its changes were accepted. \
                     Its changes are all those to a day that had been closed before, accepted or not.",
                    days.close.closing.through
                ),
            ),
            (None, Some(load)) => {
                let before = Ldts(load.ldts.0 - 1);
                (
                    roll_forward.from(before).as_of(load.ldts),
                    Some(changes.from(before).to(load.ldts).each_load(true).with_totals()),
                    format!("It was never closed. Its roll-forward and changes cover {}.", load.describe()),
                )
            }
            (None, None) => (
                roll_forward.from(self.ledger.purge().map_or(Ldts::GHOST, |(_, purge)| purge.before)),
                None,
                "It was never closed. Its roll-forward covers its first load, which nothing has changed.".into(),
            ),
        };
        self.say(&link.table, coverage);

        let outcome = balance(
            self.store,
            &roll_forward,
            self.sheets.start(&format!("Roll-forward {}", link.name)),
        );
        self.say_if_unanswered(link, "roll-forward", outcome)?;
        if let Some(changes) = changes {
            let outcome = diff(
                self.store,
                &changes,
                self.sheets.start(&format!("Changes {}", link.name)),
            );
            self.say_if_unanswered(link, "changes", outcome.map(drop))?;
        }
        Ok(())
    }

    /// The rows and sums that each close has covered.
    fn add_closed_totals(&mut self, link: &Element, sums: &Balance) -> Result<()> {
        self.sheets.start(&format!("Closed totals {}", link.name));

        for close in closes_of(self.ledger, &link.table) {
            let entry = close.entry.load_id;
            let question = sums
                .clone()
                .since_close_of(entry.0)
                .roll_forward(RollForward::Opening);
            let labels = vec![
                (Heading::number("entry"), entry.to_string()),
                (
                    Heading::new("through", Type::Date),
                    close.closing.through.clone(),
                ),
            ];

            let outcome = balance(self.store, &question, self.sheets.label(labels));
            self.say_if_unanswered(link, &format!("totals of entry {entry}"), outcome)?;
        }
        Ok(())
    }

    /// A question that the vault can no longer answer, as after a purge, does not cost the whole workbook.
    fn say_if_unanswered(&mut self, link: &Element, what: &str, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error)
                if error.kind() == ErrorKind::Usage
                    || matches!(error.refusal(), Some(Refusal::Unanswerable(_))) =>
            {
                self.say(
                    &link.table,
                    format!("The workbook lacks its {what}: {error}"),
                );
                Ok(())
            }
            outcome => outcome,
        }
    }
}

/// Each file of each load, with the entry that has replaced or undone that load.
fn add_files(sheets: &mut Sheets, ledger: &Ledger) -> Result<()> {
    sheets.begin(&[
        Heading::number("entry"),
        Heading::text("source"),
        Heading::new("ldts", Type::Timestamptz),
        Heading::text("file"),
        Heading::text("sha256"),
        Heading::number("bytes"),
        Heading::number("undone_by"),
    ])?;

    for load in ledger.loads() {
        for input in load.inputs.iter().filter(|input| !input.is_extract()) {
            sheets.row(&Row::from_iter([
                Some(load.load_id.to_string()),
                Some(load.source.clone()),
                Some(load.ldts.to_string()),
                input.file.clone(),
                input.sha256.clone(),
                input.bytes.map(|bytes| bytes.to_string()),
                ledger.undone_by(load).map(|entry| entry.to_string()),
            ]))?;
        }
    }
    Ok(())
}

fn add_entries<'a>(sheets: &mut Sheets, entries: impl Iterator<Item = &'a Entry>) -> Result<()> {
    let mut headings = vec![
        Heading::number("entry"),
        Heading::new("ldts", Type::Timestamptz),
        Heading::new("run_at", Type::Timestamptz),
        Heading::number("rows_read"),
        Heading::number("rows_quarantined"),
    ];
    let texts = [
        "source",
        "what",
        "files",
        "checks",
        "restated",
        "closed_changes",
        "run_by",
        "reason",
    ];
    headings.extend(texts.map(Heading::text));

    sheets.begin(&headings)?;

    for entry in entries {
        // A batch may have thousands of files, for which a cell has no room.
        let files = entry.files().into_iter().take(FILES_NAMED);
        let cells = [
            entry.load_id.to_string(),
            entry.ldts.to_string(),
            entry.started_at.to_string(),
            entry.rows_read.to_string(),
            entry.rows_quarantined.to_string(),
            entry.source.clone(),
            entry.describe_action(),
            list(files),
            entry.checks.join("; "),
            entry.describe_restated().unwrap_or_default(),
            entry.describe_closed_changes().join("; "),
            entry.run_by.clone().unwrap_or_default(),
            entry.reason.clone().unwrap_or_default(),
        ];
        sheets.row(&Row::from_iter(cells.map(Some)))?;
    }
    Ok(())
}
