//! Answers as the sheets of the auditor's workbook.

use crate::answer::{Answer, Heading};
use crate::error::{Error, Result};
use crate::value::Row;
use crate::workbook::Workbook;

/// A longer result goes on in another sheet. Excel has room for a few more rows.
const MOST_ROWS: u32 = 1_000_000;

#[derive(Default)]
pub struct Sheets {
    workbook: Workbook,
    name: String,
    /// There are none until the sheet's first result has begun.
    headings: Option<Vec<Heading>>,
    rows: u32,
    /// The columns that stand before those of the result, with their values.
    labels: Vec<(Heading, String)>,
    /// What the answers have said beside their results.
    pub notes: Vec<String>,
}

impl Sheets {
    /// The next results go into a new sheet. They must all have the same columns.
    pub fn start(&mut self, name: &str) -> &mut Sheets {
        self.name = name.into();
        self.headings = None;
        self.labels.clear();
        self
    }

    /// Puts these cells before each row of the next result.
    pub fn label(&mut self, labels: Vec<(Heading, String)>) -> &mut Sheets {
        self.labels = labels;
        self
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.workbook.finish().map_err(unwritable)
    }

    fn add_sheet(&mut self) -> Result<()> {
        self.rows = 0;
        self.workbook.name_next_sheet(&self.name);
        self.workbook
            .add_sheet(self.headings.as_deref().unwrap_or_default())
            .map_err(unwritable)
    }
}

fn labelled<'a>(labels: &'a [(Heading, String)], row: &'a Row) -> Vec<Option<&'a str>> {
    let labels = labels.iter().map(|(_, value)| Some(value.as_str()));

    labels.chain(row.iter()).collect()
}

impl Answer for Sheets {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        if self.headings.is_some() {
            return Ok(());
        }

        let labels = self.labels.iter().map(|(heading, _)| heading);
        self.headings = Some(labels.chain(headings).cloned().collect());
        self.add_sheet()
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        if self.rows == MOST_ROWS {
            self.add_sheet()?;
        }
        self.rows += 1;
        self.workbook
            .add_row(&labelled(&self.labels, row))
            .map_err(unwritable)
    }

    fn total(&mut self, row: &Row) -> Result<()> {
        self.workbook
            .add_total(&labelled(&self.labels, row))
            .map_err(unwritable)
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

fn unwritable(error: std::io::Error) -> Error {
    Error::usage(format!("cannot write the workbook: {error}")).caused_by(error)
}
