//! Results on standard output, as a table, CSV or JSON.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use unicode_width::UnicodeWidthStr;

use super::args::Format;
use super::terminal::say;
use crate::answer::{Answer, Heading, is_active, printable};
use crate::error::{Error, Result};
use crate::value::{Row, Type, json};

/// A table's columns are as wide as this many rows need; later rows stream.
const MEASURED_ROWS: usize = 1_000;
const MAX_PADDING: usize = 80;

pub struct Printer {
    out: BufWriter<Stdout>,
    format: Format,
    /// CSV is for a spreadsheet, which must not take text for a formula.
    pub defuses: bool,
    is_terminal: bool,
    headings: Option<Vec<Heading>>,
    waiting: Vec<Row>,
    widths: Vec<usize>,
    rows: usize,
    /// They follow the result, on standard error.
    notes: Vec<String>,
    /// The reader has gone, as `head` does.
    pub is_closed: bool,
    /// The command is done, but something needs attention.
    pub needs_attention: bool,
}

impl Printer {
    pub fn new(format: Format) -> Printer {
        let (out, is_terminal) = (BufWriter::new(io::stdout()), io::stdout().is_terminal());
        Printer {
            out,
            format,
            defuses: true,
            is_terminal,
            headings: None,
            waiting: vec![],
            widths: vec![],
            rows: 0,
            notes: vec![],
            is_closed: false,
            needs_attention: false,
        }
    }

    /// Text that is no table.
    pub fn text(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        self.out.write_all(text.as_ref()).map_err(|error| self.failed(error))
    }

    fn failed(&mut self, error: io::Error) -> Error {
        self.is_closed = error.kind() == io::ErrorKind::BrokenPipe;
        Error::unavailable(format!("cannot write the result: {error}"))
    }

    /// Ends the result at hand. One that an error has cut short stays open, so that no program takes it for whole.
    pub fn end(&mut self, is_whole: bool) -> Result<()> {
        match self.format {
            _ if self.headings.is_none() || (!is_whole && self.rows == 0) => {}
            Format::Table if self.widths.is_empty() => self.measure()?,
            Format::Json if is_whole => self.text(if self.rows == 0 { "[]\n" } else { "\n]\n" })?,
            _ => {}
        }
        (self.headings, self.widths, self.rows) = (None, vec![], 0);
        self.out.flush().map_err(|error| self.failed(error))?;

        for note in self.notes.drain(..) {
            say(note);
        }
        Ok(())
    }

    fn columns(&self) -> &[Heading] {
        self.headings.as_deref().unwrap_or_default()
    }

    fn measure(&mut self) -> Result<()> {
        let (names, rows) = (
            self.columns().iter().map(|heading| Some(&heading.name)).collect::<Row>(),
            std::mem::take(&mut self.waiting),
        );
        let width = |n| {
            rows.iter().chain([&names]).map(|row| printable(row.text(n)).width()).max().unwrap_or(0).min(MAX_PADDING)
        };
        self.widths = (0..names.width()).map(width).collect();
        let rule = self.widths.iter().map(|&width| Some("-".repeat(width))).collect();
        [&names, &rule].into_iter().chain(&rows).try_for_each(|row| self.text(self.table_line(row)))
    }

    fn table_line(&self, row: &Row) -> String {
        let cells = self.columns().iter().zip(&self.widths).enumerate().map(|(n, (heading, width))| {
            let text = printable(row.text(n));
            let padding = " ".repeat(width.saturating_sub(text.width()));
            if heading.ty.is_number() { padding + &text } else { text.into_owned() + &padding }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end_matches(' ').to_owned() + "\n"
    }

    /// As PostgreSQL writes it: NULL is nothing, and the empty text is `""`.
    fn csv_line<'a>(&self, cells: impl Iterator<Item = (Type, Option<&'a str>)>) -> String {
        let cells = cells.map(|(ty, cell)| {
            let Some(text) = cell else { return String::new() };
            let is_formula = ty == Type::Text
                && (text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']));
            let text = [
                if self.defuses && is_formula { "'" } else { "" },
                &if self.is_terminal { printable(text) } else { text.into() },
            ]
            .concat();
            let needs_quotes =
                text.is_empty() || text.trim() != text || text.contains([',', ';', '\t', '"', '\n', '\r']);
            if needs_quotes { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
        });
        cells.collect::<Vec<_>>().join(",") + "\n"
    }

    fn json_line(&self, row: &Row) -> String {
        let members = self
            .columns()
            .iter()
            .zip(row.iter())
            .map(|(heading, cell)| format!("{}: {}", json::quote(&heading.name), json::value(heading.ty, cell)));
        let mut object = crate::error::list(members);
        if object.contains(is_active) {
            object =
                object.chars().map(|c| if is_active(c) { format!("\\u{:04x}", c as u32) } else { c.into() }).collect();
        }
        format!("{}\n  {{{object}}}", if self.rows == 1 { "[" } else { "," })
    }
}

impl Answer for Printer {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.end(true)?;
        let mut distinct: Vec<Heading> = Vec::new();
        for heading in headings {
            let names = [heading.name.clone()].into_iter().chain((2..).map(|n| format!("{}_{n}", heading.name)));
            let name =
                names.into_iter().find(|name| distinct.iter().all(|other| other.name != *name)).unwrap_or_default();
            distinct.push(Heading { name, ..*heading });
        }
        if self.format == Format::Csv {
            self.text(self.csv_line(distinct.iter().map(|heading| (Type::Text, Some(&*heading.name)))))?;
        }
        self.headings = Some(distinct);
        Ok(())
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.rows += 1;
        match self.format {
            Format::Csv => self.text(self.csv_line(self.columns().iter().map(|heading| heading.ty).zip(row.iter()))),
            Format::Json => self.text(self.json_line(row)),
            Format::Table if self.rows > MEASURED_ROWS => self.text(self.table_line(row)),
            Format::Table => {
                self.waiting.push(row.clone());
                if self.rows == MEASURED_ROWS { self.measure() } else { Ok(()) }
            }
        }
    }

    fn note(&mut self, note: String) {
        self.notes.push(note);
    }

    fn is_for_people(&self) -> bool {
        self.format == Format::Table
    }
}
