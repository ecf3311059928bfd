//! Writing results in the format that was asked for.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use clap::ValueEnum;
use rawvault::{Answer, Heading, ParquetFile, Workbook};

use super::csv::Csv;
use super::destination::Destination;
use super::json;
use super::table::Table;
use crate::cli::terminal::say;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    /// As csv, with tabs in place of commas
    Tsv,
    Json,
    /// An Excel workbook; it needs -o
    Xlsx,
    /// A typed Parquet file; it needs -o
    Parquet,
}

impl Format {
    /// The ending of its files, if it is no text.
    pub fn binary_ending(self) -> Option<&'static str> {
        match self {
            Format::Xlsx => Some("xlsx"),
            Format::Parquet => Some("parquet"),
            Format::Table | Format::Csv | Format::Tsv | Format::Json => None,
        }
    }
}

pub struct Printer {
    destination: Destination,
    /// A workbook or a Parquet file is written at the very end.
    workbook: Workbook,
    parquet: ParquetFile,
    format: Format,
    csv: Csv,
    current: Option<OpenResult>,
    /// They follow the result, on standard error.
    notes: Vec<String>,
    has_begun: bool,
    is_closed: bool,
}

/// A result that has begun and not ended.
struct OpenResult {
    headings: Vec<Heading>,
    has_rows: bool,
    table: Table,
}

impl Printer {
    /// With no `file`, it writes to standard output.
    pub fn new(format: Format, file: Option<PathBuf>) -> Printer {
        let is_on_terminal = file.is_none() && io::stdout().is_terminal();

        Printer {
            destination: Destination::new(file),
            workbook: Workbook::default(),
            parquet: ParquetFile::default(),
            format,
            csv: Csv {
                separator: if format == Format::Tsv { '\t' } else { ',' },
                defuses_formulas: true,
                is_on_terminal,
            },
            current: None,
            notes: Vec::new(),
            has_begun: false,
            is_closed: false,
        }
    }

    /// For a command whose table only sums up its messages. That table then goes with them.
    pub fn treat_table_as_message(&mut self) {
        if self.format == Format::Table {
            self.destination.join_messages();
        }
    }

    /// Leaves text in CSV as it is, even if a spreadsheet would take it for a formula.
    pub fn keep_values_exact(&mut self) {
        self.csv.defuses_formulas = false;
    }

    /// Whether the reader has gone, as `head` does.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    /// Writes something, and takes it for done if the reader has gone.
    pub fn unless_closed(
        &mut self,
        write: impl FnOnce(&mut Printer) -> io::Result<()>,
    ) -> io::Result<()> {
        match write(self) {
            Err(_) if self.is_closed => {
                // It has been dealt with, so no later failure is put down to it.
                self.is_closed = false;
                Ok(())
            }
            written => written,
        }
    }

    /// Writes a result that is a text and has no rows, such as a script. No binary format can hold one.
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> io::Result<()> {
        if let Some(ending) = self.format.binary_ending() {
            let message = format!(
                "it is a text, which cannot be written as {ending}; give -o another ending, and leave --format out"
            );
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        self.bytes(text)
    }

    /// Writes bytes as they are, whatever the format is.
    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) -> io::Result<()> {
        let written = self.destination.write_all(bytes.as_ref());

        self.notice_closing(written)
    }

    /// Writes a row that has no NULLs.
    pub fn filled_row<const N: usize>(&mut self, values: [&str; N]) -> io::Result<()> {
        self.row(&values.map(Some))
    }

    /// Ends the result at hand, which is whole.
    pub fn end(&mut self) -> io::Result<()> {
        if let Some(mut result) = self.current.take() {
            match self.format {
                Format::Table => self.bytes(result.table.release(&result.headings))?,
                Format::Json => self.bytes(json::end(result.has_rows))?,
                Format::Csv | Format::Tsv | Format::Xlsx | Format::Parquet => {}
            }
        }

        self.flush()
    }

    /// Ends all output. Only now does a file get its name.
    pub fn finish(&mut self) -> io::Result<()> {
        self.end()?;

        match (std::mem::take(&mut self.has_begun), self.format) {
            (true, Format::Xlsx) => {
                let bytes = std::mem::take(&mut self.workbook).finish()?;
                self.bytes(bytes)?;
            }
            (true, Format::Parquet) => {
                std::mem::take(&mut self.parquet).finish(&mut self.destination)?
            }
            _ => {}
        }
        self.flush()?;
        self.destination.finish()
    }

    /// Ends a result that an error has cut short. The rows so far are written, but JSON's array
    /// stays open, so that no program takes it for whole.
    pub fn end_cut_short(&mut self) -> io::Result<()> {
        if let Some(mut result) = self.current.take()
            && result.has_rows
            && self.format == Format::Table
        {
            self.bytes(result.table.release(&result.headings))?;
        }

        self.flush()
    }

    fn flush(&mut self) -> io::Result<()> {
        let flushed = self.destination.flush();
        self.notice_closing(flushed)?;

        for note in self.notes.drain(..) {
            say(note);
        }
        Ok(())
    }

    fn notice_closing(&mut self, written: io::Result<()>) -> io::Result<()> {
        if let Err(error) = &written {
            self.is_closed = error.kind() == io::ErrorKind::BrokenPipe;
        }

        written
    }
}

impl Answer for Printer {
    fn begin(&mut self, headings: &[Heading]) -> io::Result<()> {
        self.end()?;

        let headings = with_distinct_names(headings);
        match self.format {
            Format::Csv | Format::Tsv => self.bytes(self.csv.header(&headings))?,
            Format::Xlsx => self.workbook.begin(&headings)?,
            Format::Parquet => self.parquet.begin(&headings)?,
            Format::Table | Format::Json => {}
        }
        self.has_begun = true;

        self.current = Some(OpenResult {
            headings,
            has_rows: false,
            table: Table::new(),
        });
        Ok(())
    }

    fn row(&mut self, values: &[Option<&str>]) -> io::Result<()> {
        let result = self.current.as_mut();
        let result = result.expect("a result begins before its first row");

        let text = match self.format {
            Format::Table => result.table.add(&result.headings, values),
            Format::Csv | Format::Tsv => self.csv.line(&result.headings, values),
            Format::Json => json::item(&result.headings, values, !result.has_rows),
            Format::Xlsx => return self.workbook.row(values),
            Format::Parquet => return self.parquet.row(values),
        };
        result.has_rows = true;

        self.bytes(text)
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    fn is_for_people(&self) -> bool {
        self.format == Format::Table
    }
}

/// A second column `a` becomes `a_2`, since a reader of JSON or CSV would keep only one of the two.
fn with_distinct_names(headings: &[Heading]) -> Vec<Heading> {
    let mut distinct: Vec<Heading> = Vec::new();

    for heading in headings {
        let mut renamed = heading.clone();
        let mut number = 1;
        while distinct.iter().any(|other| other.name == renamed.name) {
            number += 1;
            renamed.name = format!("{}_{number}", heading.name);
        }
        distinct.push(renamed);
    }

    distinct
}
