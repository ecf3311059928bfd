//! The auditor's workbook. It can be checked against the loaded files, with no access to the database.

use super::changes::latest_change;
use super::sheets::Sheets;
use super::verdict::Verdict;
use crate::answer::{Answer, Heading};
use crate::audit::balance::{Balance, balance};
use crate::audit::closes::{TotalColumns, closes};
use crate::audit::diff::{Diff, diff};
use crate::engine::Engine;
use crate::error::{Refusal, Result, list};
use crate::ledger::{ClosedDays, Closing, Entry, Ledger, closes_of};
use crate::model::{Element, Model};
use crate::store::answers::terms::Terms;
use crate::store::ledger;
use crate::store::schema::Store;
use crate::value::{Ldts, Row, Type};

const FILES_NAMED: usize = 50;

struct Writer<'a> {
    store: &'a Store,
    /// All questions are asked as of this ledger's last entry, so that the sheets agree even while loads go on.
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
    add_files(sheets.start("Files"), model, ledger)?;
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

        match ClosedDays::standing(self.ledger, &link.table) {
            Some(days) => self.add_closed_days(link, &days, sums, changes)?,
            None => self.add_latest_change(link, sums, changes)?,
        }
        for note in std::mem::take(&mut self.sheets.notes) {
            self.say(&link.table, note);
        }
        Ok(())
    }

    fn add_closed_days(
        &mut self,
        link: &Element,
        days: &ClosedDays,
        sums: Balance,
        changes: Diff,
    ) -> Result<()> {
        let Closing {
            through,
            column,
            zone,
            ..
        } = days.close.closing;
        let terms = Terms {
            model: &self.store.model,
            element: link,
        };
        if let Err(date_is_gone) = terms.period_test(days.close.closing) {
            self.say(
                &link.table,
                format!("The workbook lacks its sheets: {date_is_gone}"),
            );
            return Ok(());
        }

        let table = &link.table;
        let mut notes = vec![
            format!("It is closed through {through}, by `{column}` in {zone}. The sheets show instants in UTC."),
            "Its roll-forward starts where each day was closed, or where its changes were accepted.".into(),
            "Its changes are all those to a day that had been closed before, accepted or not.".into(),
        ];
        let mut entries = self.ledger.entries.iter();
        if let Some(cut) = entries.rfind(|entry| entry.cuts_off(table)) {
            let action = cut.describe_action();
            notes.push(format!(
                "The changes before entry {} are gone, which is {action}.",
                cut.load_id
            ));
        }
        for note in notes {
            self.say(table, note);
        }

        self.add_closed_totals(link, &sums)?;
        self.add_roll_forward(link, sums.since_close(true))?;
        self.add_changes(link, changes.ever_closed())
    }

    fn add_latest_change(&mut self, link: &Element, sums: Balance, changes: Diff) -> Result<()> {
        let Some(load) = latest_change(self.ledger, link) else {
            let note = "It was never closed. Its roll-forward covers its first load, \
                        which nothing has changed.";
            self.say(&link.table, note);
            let start = self
                .ledger
                .purge()
                .map_or(Ldts::GHOST, |(_, purge)| purge.before);
            return self.add_roll_forward(link, sums.from(start));
        };

        let before = Ldts(load.ldts.0 - 1);
        self.say(
            &link.table,
            format!(
                "It was never closed. Its roll-forward and changes cover {}.",
                load.describe()
            ),
        );
        self.add_roll_forward(link, sums.from(before).as_of(load.ldts))?;
        let changes = changes.from(before).to(load.ldts).each_load(true);
        self.add_changes(link, changes.for_workbook())
    }

    /// The rows and sums that each close has covered.
    fn add_closed_totals(&mut self, link: &Element, sums: &Balance) -> Result<()> {
        let terms = Terms {
            model: &self.store.model,
            element: link,
        };
        self.sheets.start(&format!("Closed totals {}", link.name));

        for close in closes_of(self.ledger, &link.table) {
            let entry = close.entry.load_id;
            let what = format!("totals of entry {entry}");
            let lost_rows = ClosedDays::of_close(self.ledger, &link.table, entry).err();
            let lost_date = terms
                .period_test(close.closing)
                .err()
                .map(|error| error.to_string());
            if let Some(why) = lost_rows.or(lost_date) {
                self.say(&link.table, format!("The workbook lacks its {what}: {why}"));
                continue;
            }

            let labels = vec![
                (Heading::number("entry"), entry.to_string()),
                (
                    Heading::new("through", Type::Date),
                    close.closing.through.clone(),
                ),
            ];
            let outcome = balance(
                self.store,
                &sums.clone().at_close(entry),
                self.sheets.label(labels),
            );
            self.say_if_unanswered(link, &what, outcome)?;
        }
        Ok(())
    }

    fn add_roll_forward(&mut self, link: &Element, question: Balance) -> Result<()> {
        let sheet = self.sheets.start(&format!("Roll-forward {}", link.name));
        let outcome = balance(self.store, &question.wide().totals(true), sheet);

        self.say_if_unanswered(link, "roll-forward", outcome)
    }

    fn add_changes(&mut self, link: &Element, question: Diff) -> Result<()> {
        let sheet = self.sheets.start(&format!("Changes {}", link.name));
        let outcome = diff(self.store, &question, sheet);

        self.say_if_unanswered(link, "changes", outcome.map(drop))
    }

    /// A question that the vault cannot answer, as when a measure divides by zero, does not cost the whole workbook.
    fn say_if_unanswered(&mut self, link: &Element, what: &str, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if matches!(error.refusal(), Some(Refusal::Unanswerable(_))) => {
                self.say(
                    &link.table,
                    format!("The workbook lacks its {what}, or some of that: {error}"),
                );
                Ok(())
            }
            outcome => outcome,
        }
    }
}

/// Each file of each load, with the entry that has replaced or undone that load.
fn add_files(sheets: &mut Sheets, model: &Model, ledger: &Ledger) -> Result<()> {
    sheets.begin(&[
        Heading::number("entry"),
        Heading::text("source"),
        Heading::new("ldts", Type::Timestamptz),
        Heading::text("file"),
        Heading::text("sha256"),
        Heading::number("bytes"),
        Heading::number("undone_by"),
        Heading::text("covers"),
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
                Some(coverage(model, load).into()),
            ]))?;
        }
    }
    Ok(())
}

/// What a load's files speak for, which tells an auditor how to put several together.
fn coverage(model: &Model, load: &Entry) -> &'static str {
    let source = model.source_of_load(&load.source);

    match (&load.scopes, &source.rules.window) {
        _ if !source.is_snapshot() && !load.coverage.as_snapshot => "only its own rows",
        (None, None) => "all rows",
        (_, Some(_)) => "the rows in its window",
        (Some(_), None) => "the rows in its scopes",
    }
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
