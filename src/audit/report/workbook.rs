//! The auditor's workbook.

use super::changes::latest_change;
use crate::answer::{Answer, Heading};
use crate::audit::balance::{Balance, balance};
use crate::audit::diff::{Diff, diff};
use crate::audit::verify::{Verify, verify};
use crate::engine::Engine;
use crate::error::{Error, Refusal, Result, list};
use crate::ledger::{ClosedDays, Entry, Ledger};
use crate::model::Element;
use crate::store::ledger;
use crate::value::{Ldts, Row, Type};
use crate::workbook::Workbook;

const FILES_NAMED: usize = 50;

pub fn workbook(engine: &Engine) -> Result<Vec<u8>> {
    let ledger = ledger::all(&engine.store.read()?, engine.model())?;
    let mut sheets = Sheets::default();
    let mut contents = Vec::new();

    for link in engine
        .model()
        .elements
        .iter()
        .filter(|element| element.has_facts())
    {
        let span = match add_link(engine, &ledger, link, &mut sheets) {
            Err(error) if matches!(error.refusal(), Some(Refusal::Unanswerable(_))) => {
                format!("nothing: {error}")
            }
            outcome => outcome?,
        };
        contents.push((&link.table, span));
    }

    add_entries(&mut sheets, "Loads", ledger.entries.iter())?;
    add_entries(&mut sheets, "Restatements", ledger.restatements())?;

    sheets.0.name_next_sheet("Verify");
    match verify(engine, &Verify::new(), &mut sheets) {
        Err(error) if !error.is_failed_check() => {
            return Err(error);
        }
        _ => {}
    }

    sheets.0.name_next_sheet("About");
    sheets.begin(&["table", "its roll-forward and changes cover"].map(Heading::text))?;
    for (table, span) in contents {
        sheets.row(&Row::from_iter([Some(&**table), Some(&span)]))?;
    }
    sheets.0.finish().map_err(unwritable)
}

/// Adds a link's roll-forward by its first hub, and its changed lines. Returns what those cover: the
/// closed period since its close, or else the link's latest change.
fn add_link(
    engine: &Engine,
    ledger: &Ledger,
    link: &Element,
    sheets: &mut Sheets,
) -> Result<String> {
    let first_role = link.roles().iter().next().expect("a link has a hub");
    let roll_forward = Balance::of(&link.table).by(&first_role.name);
    let changes = Diff::of(&link.table);

    let (roll_forward, changes, span) = match (
        ClosedDays::standing(ledger, &link.table),
        latest_change(ledger, link),
    ) {
        (Some(days), _) => (
            roll_forward.since_close(true),
            changes.since_close(true),
            format!(
                "the period through {}, since each day was closed or its changes were accepted",
                days.close.closing.through
            ),
        ),
        (None, Some(load)) => {
            let before = Ldts(load.ldts.0 - 1);
            (
                roll_forward.from(before).as_of(load.ldts),
                changes.from(before).to(load.ldts),
                load.describe(),
            )
        }
        (None, None) => {
            sheets
                .0
                .name_next_sheet(&format!("Roll-forward {}", link.name));
            balance(&engine.store, &roll_forward.from(Ldts::GHOST), sheets)?;
            return Ok("its first load, which nothing has changed".into());
        }
    };

    sheets
        .0
        .name_next_sheet(&format!("Roll-forward {}", link.name));
    balance(&engine.store, &roll_forward, sheets)?;

    sheets.0.name_next_sheet(&format!("Changes {}", link.name));
    diff(&engine.store, &changes, sheets)?;
    Ok(span)
}

fn add_entries<'a>(
    sheets: &mut Sheets,
    name: &str,
    entries: impl Iterator<Item = &'a Entry>,
) -> Result<()> {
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

    sheets.0.name_next_sheet(name);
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

#[derive(Default)]
struct Sheets(Workbook);

impl Answer for Sheets {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.0.add_sheet(headings).map_err(unwritable)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.0
            .add_row(&Vec::from_iter(row.iter()))
            .map_err(unwritable)
    }
}

fn unwritable(error: std::io::Error) -> Error {
    Error::usage(format!("cannot write the workbook: {error}")).caused_by(error)
}
