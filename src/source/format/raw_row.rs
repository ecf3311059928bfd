//! A row as its file has it, before its cells have the types of a source's columns.

use crate::error::{Error, Result};
use crate::value::limits::{LONGEST_ROW, LONGEST_ROW_MB, LONGEST_VALUE, value_too_long};

/// How a cell's text is to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellKind {
    Null,
    /// The JSON object lacks the member.
    Absent,
    /// As a person or a spreadsheet wrote it. It is trimmed, and NULL if that leaves nothing.
    Written,
    /// Written, with a carriage return in it. Those come and go with the file's line ends, so they
    /// are not kept.
    WrittenLines,
    /// Written as `="007"`, so that a spreadsheet keeps it as text. Its text is what the quotes hold.
    Wrapped,
    /// A string that a text column keeps exactly.
    Text,
    /// A string from JSON. It is like `Text`, but a `jsonb` column takes it as a JSON string, and
    /// not as the text of a document.
    JsonString,
    /// A number, date or the like, in a machine's spelling.
    Value,
    /// One of Debezium's decimals with no schema, which may be digits or base64.
    DebeziumDecimal,
    /// A timestamp that is in UTC, though its text does not say so.
    UtcTimestamp,
    /// Bytes in hex, after `\x`. Old Parquet writers store text as bytes.
    Bytes,
    /// A double that is exact to 15 digits only.
    SpreadsheetNumber,
    /// Such as `#N/A`.
    SpreadsheetError,
    /// It is no cell, but a JSON key that the header lacks.
    UnknownKey,
    /// It has no value. Its text says why.
    Broken,
}

impl CellKind {
    /// The kind of a text that a person or a spreadsheet wrote.
    #[inline]
    pub fn of_written(text: &str) -> CellKind {
        if text.contains('\r') {
            CellKind::WrittenLines
        } else {
            CellKind::Written
        }
    }

    /// Its file gives it no type, so a number or date in it may have any spelling.
    pub fn is_text(self) -> bool {
        matches!(
            self,
            CellKind::Written
                | CellKind::WrittenLines
                | CellKind::Wrapped
                | CellKind::Text
                | CellKind::JsonString
        )
    }
}

/// Where a cell lies in its row's text.
#[derive(Clone, Copy)]
pub struct CellSpan {
    pub kind: CellKind,
    pub start: usize,
    pub end: usize,
}

#[derive(Clone, Copy)]
pub struct RawRow<'a> {
    /// The line that it starts on, or its number in a format with no lines. Both count from 1.
    pub line: u64,
    /// What the spans point into.
    pub text: &'a str,
    pub spans: &'a [CellSpan],
    /// Why its cells cannot be trusted, worded to follow "the row".
    pub flaw: Option<&'a str>,
    /// Its text in the file, if the file is text.
    pub original: Option<&'a str>,
}

impl<'a> RawRow<'a> {
    /// A cell past the row's end is NULL.
    #[inline]
    pub fn cell(&self, cell: usize) -> (CellKind, &'a str) {
        match self.spans.get(cell) {
            Some(span) => (span.kind, &self.text[span.start..span.end]),
            None => (CellKind::Null, ""),
        }
    }

    #[inline]
    pub fn text_of(&self, cell: usize) -> &'a str {
        let (_, text) = self.cell(cell);
        text
    }

    /// As [`RawRow::text_of`], with no test for the bounds of characters.
    #[inline]
    pub fn bytes_of(&self, cell: usize) -> &'a [u8] {
        self.spans
            .get(cell)
            .map_or(&[], |span| &self.text.as_bytes()[span.start..span.end])
    }

    #[inline]
    pub fn texts(self) -> impl Iterator<Item = &'a str> {
        (0..self.spans.len()).map(move |cell| self.text_of(cell))
    }

    /// Its text in the file, or else its cells as a JSON array.
    pub fn quarantine_text(&self) -> String {
        if let Some(original) = self.original {
            return original.into();
        }

        let cells = (0..self.spans.len()).map(|cell| match self.cell(cell) {
            (CellKind::Null, _) => None,
            (_, text) => Some(text),
        });
        serde_json::Value::from_iter(cells).to_string()
    }
}

/// A row's cells while they are put together. It is used again for the next row.
#[derive(Clone, Default)]
pub struct CellBuffer {
    text: String,
    spans: Vec<CellSpan>,
}

impl CellBuffer {
    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
    }

    #[inline]
    pub fn width(&self) -> usize {
        self.spans.len()
    }

    /// Sets a cell to a value that its file may only point to, and so may give any number of times.
    #[inline]
    pub fn set_shared(&mut self, cell: usize, kind: CellKind, text: &str, line: u64) -> Result<()> {
        if text.len() > LONGEST_VALUE {
            return Err(Error::unreadable(format!(
                "row {line}: a cell {}",
                value_too_long()
            )));
        }
        if self.text.len() + text.len() > LONGEST_ROW {
            return Err(Error::unreadable(format!(
                "row {line} is longer than the limit of {LONGEST_ROW_MB} MB; shorten it"
            )));
        }

        self.set(cell, kind, text);
        Ok(())
    }

    /// Cells may be set in any order. One that is left out is NULL.
    #[inline]
    pub fn set(&mut self, cell: usize, kind: CellKind, text: &str) {
        const NULL: CellSpan = CellSpan {
            kind: CellKind::Null,
            start: 0,
            end: 0,
        };

        if cell > self.spans.len() {
            self.spans.resize(cell, NULL);
        }

        self.push(kind, text);
        if cell + 1 < self.spans.len() {
            self.spans.swap_remove(cell);
        }
    }

    #[inline]
    pub fn push(&mut self, kind: CellKind, text: &str) {
        let start = self.text.len();
        self.text.push_str(text);
        let end = self.text.len();

        self.spans.push(CellSpan { kind, start, end });
    }

    pub fn row(&self, line: u64) -> RawRow<'_> {
        RawRow {
            line,
            text: &self.text,
            spans: &self.spans,
            flaw: None,
            original: None,
        }
    }
}
