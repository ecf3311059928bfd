//! A chunk of delimited rows, each of which is held to the header's width.

use super::tokenizer::{Tokenizer, is_blank};
use crate::error::{Error, Result, count};
use crate::source::format::contract::Chunk;
use crate::source::format::raw_row::RawRow;
use crate::source::format::text::{Lines, count_line_ends};

/// What a file's rows look like.
#[derive(Clone, Copy)]
pub struct Layout {
    pub delimiter: u8,
    /// The header's fields, up to the last that has a name.
    pub named_fields: usize,
    /// The fields of a row. Those past the named ones are empty.
    pub width: usize,
}

pub struct DelimitedRows {
    pub lines: Lines,
    pub layout: Layout,
}

impl Chunk for DelimitedRows {
    fn rows(&self, each: &mut dyn FnMut(RawRow) -> Result<()>) -> Result<()> {
        let mut tokenizer = Tokenizer::new(self.layout.delimiter);
        let mut unread = self.lines.text.as_str();
        let mut line = self.lines.first_line;

        while !unread.is_empty() {
            let Some((raw, rest)) = tokenizer.row(unread, line) else {
                return Err(unclosed_quote(line));
            };
            line += lines_taken(&raw);
            unread = rest;

            if raw.flaw.is_none() && raw.texts().all(is_blank) {
                continue;
            }

            if raw.flaw.is_some() || self.layout.fits(&raw) {
                each(raw)?;
            } else {
                let flaw = self.layout.describe_misfit(raw.spans.len());
                each(RawRow {
                    flaw: Some(&flaw),
                    ..raw
                })?;
            }
        }

        Ok(())
    }
}

impl Layout {
    #[inline]
    fn fits(&self, raw: &RawRow) -> bool {
        let fields = raw.spans.len();

        // With its last named field filled, a row can lack nothing but a closing delimiter.
        if fields == self.named_fields && !is_blank(raw.text_of(fields.saturating_sub(1))) {
            return true;
        }

        let mut nameless = self.named_fields..self.width;
        fields == self.width && nameless.all(|cell| is_blank(raw.text_of(cell)))
    }

    fn describe_misfit(&self, fields: usize) -> String {
        let habit = if self.width > self.named_fields {
            " and rows end in a separator"
        } else {
            ""
        };
        let advice = if fields > self.named_fields {
            "put a value that holds the separator in quotes"
        } else {
            "complete the row, or remove it"
        };

        format!(
            "has {}, where the header has {}{habit}; {advice}",
            count(fields as u64, "field"),
            self.named_fields
        )
    }
}

#[inline]
fn lines_taken(raw: &RawRow) -> u64 {
    match raw.original {
        // Only a row with quotes can hold line ends, and only its cells are copies.
        Some(original) if original.as_ptr() != raw.text.as_ptr() => 1 + count_line_ends(original),
        _ => 1,
    }
}

fn unclosed_quote(line: u64) -> Error {
    Error::unreadable(format!(
        "line {line}: a quote opens in this row and is never closed; close it, or if the file is \
         cut off, have it delivered again"
    ))
}
