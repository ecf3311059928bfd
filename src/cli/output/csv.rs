//! CSV as PostgreSQL's COPY writes it: NULL is nothing, and the empty text is `""`.
//!
//! <https://www.postgresql.org/docs/current/sql-copy.html>

use rawvault::{Heading, printable};

#[derive(Clone, Copy)]
pub struct Csv {
    /// Text that a spreadsheet would take for a formula gets a leading `'`.
    pub defuses_formulas: bool,
    /// It goes to a terminal, which must not get control characters.
    pub is_on_terminal: bool,
}

impl Csv {
    pub fn header(self, headings: &[Heading]) -> String {
        let cells: Vec<String> = headings
            .iter()
            .map(|heading| self.cell(&heading.name, true))
            .collect();

        cells.join(",") + "\n"
    }

    pub fn line(self, headings: &[Heading], values: &[Option<&str>]) -> String {
        let mut cells = Vec::with_capacity(values.len());

        for (heading, value) in headings.iter().zip(values) {
            cells.push(match value {
                Some(value) => self.cell(value, heading.is_text()),
                None => String::new(),
            });
        }

        cells.join(",") + "\n"
    }

    fn cell(self, value: &str, is_text: bool) -> String {
        let mut cell = String::new();

        if self.defuses_formulas && is_text && looks_like_formula(value) {
            cell.push('\'');
        }
        if self.is_on_terminal {
            cell += &printable(value);
        } else {
            cell += value;
        }

        if needs_quotes(&cell) {
            format!("\"{}\"", cell.replace('"', "\"\""))
        } else {
            cell
        }
    }
}

fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A reader may trim a cell, or split lines at a semicolon or a tab.
fn needs_quotes(text: &str) -> bool {
    text.is_empty() || text.trim() != text || text.contains([',', ';', '\t', '"', '\n', '\r'])
}
