//! CSV as PostgreSQL's COPY writes it: NULL is nothing, and the empty text is `""`.
//!
//! <https://www.postgresql.org/docs/current/sql-copy.html>

use rawvault::{Heading, printable};

const USUAL_LINE_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub struct Csv {
    /// A comma, or for TSV a tab.
    pub separator: char,
    /// Text that a spreadsheet would take for a formula gets a leading `'`.
    pub defuses_formulas: bool,
    /// It goes to a terminal, which must not get control characters.
    pub is_on_terminal: bool,
}

impl Csv {
    pub fn header(self, headings: &[Heading]) -> String {
        self.join(
            headings
                .iter()
                .map(|heading| (Some(heading.name.as_str()), true)),
        )
    }

    pub fn line(self, headings: &[Heading], values: &[Option<&str>]) -> String {
        self.join(
            values
                .iter()
                .copied()
                .zip(headings.iter().map(Heading::is_text)),
        )
    }

    /// Each cell comes with whether it is free text.
    fn join<'a>(self, cells: impl Iterator<Item = (Option<&'a str>, bool)>) -> String {
        let mut line = String::with_capacity(USUAL_LINE_BYTES);
        for (position, (value, is_text)) in cells.enumerate() {
            if position > 0 {
                line.push(self.separator);
            }
            if let Some(value) = value {
                self.put_cell(value, is_text, &mut line);
            }
        }
        line.push('\n');
        line
    }

    fn put_cell(self, value: &str, is_text: bool, line: &mut String) {
        let start = line.len();
        if self.defuses_formulas && is_text && looks_like_formula(value) {
            line.push('\'');
        }
        if self.is_on_terminal {
            line.push_str(&printable(value));
        } else {
            line.push_str(value);
        }

        if needs_quotes(&line[start..]) {
            let cell = line.split_off(start);
            line.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        }
    }
}

fn looks_like_formula(text: &str) -> bool {
    text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@'])
}

/// A reader may trim a cell, or split lines at a semicolon or a tab.
fn needs_quotes(text: &str) -> bool {
    let is_special = |byte| matches!(byte, b',' | b';' | b'\t' | b'"' | b'\n' | b'\r');
    text.is_empty() || text.trim().len() < text.len() || text.bytes().any(is_special)
}
