//! A chunk of delimited rows, each of which is held to the header's width.

use super::postgres_text;
use super::swallowed_rows::could_be_several_rows;
use super::tokenizer::{Tokenizer, is_blank};
use crate::error::{Error, Result, count};
use crate::model::Quoting;
use crate::source::format::contract::Chunk;
use crate::source::format::raw_row::{CellBuffer, RawRow};
use crate::source::format::text::{Lines, count_line_ends};

/// What a file's rows look like.
#[derive(Clone, Copy)]
pub struct Layout {
    pub delimiter: u8,
    pub quoting: Quoting,
    pub escape: Option<u8>,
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
        let layout = self.layout;
        let mut tokenizer = Tokenizer::new(layout.delimiter, layout.quoting, layout.escape);
        let mut unescaped = CellBuffer::default();
        let mut unread = self.lines.text.as_str();
        let mut line = self.lines.first_line;

        while !unread.is_empty() {
            let Some((raw, rest)) = tokenizer.row(unread, line) else {
                return Err(unclosed_quote(line));
            };
            let lines = lines_taken(&raw);
            if lines > 1 {
                layout.check_is_one_row(&raw, lines)?;
            }
            line += lines;
            unread = rest;

            if layout.is_no_row(&raw) {
                continue;
            }

            let misfit =
                (raw.flaw.is_none() && !layout.fits(&raw)).then(|| layout.describe_misfit(&raw));
            let flaw = raw.flaw.or(misfit.as_deref());

            if layout.quoting == Quoting::Backslashes {
                postgres_text::unescape(&raw, &mut unescaped);
                each(RawRow {
                    flaw,
                    original: raw.original,
                    ..unescaped.row(raw.line)
                })?;
            } else {
                each(RawRow { flaw, ..raw })?;
            }
        }

        Ok(())
    }
}

impl Layout {
    /// It is blank, or only a line of dashes as programs draw under a header.
    #[inline]
    fn is_no_row(&self, raw: &RawRow) -> bool {
        if self.quoting == Quoting::Backslashes {
            return raw.text == postgres_text::END_OF_DATA
                || (raw.text.is_empty() && self.width > 1);
        }

        let is_dashes = |text: &str| text.trim().bytes().all(|byte| matches!(byte, b'-' | b'+'));
        let is_ruler = self.width > 1
            && raw.text.trim_start_matches('"').starts_with(['-', '|'])
            && raw.text.contains("----")
            && raw.texts().all(is_dashes);
        raw.flaw.is_none() && (is_ruler || raw.texts().all(is_blank))
    }

    #[cold]
    fn check_is_one_row(&self, raw: &RawRow, lines: u64) -> Result<()> {
        let text = raw.original.unwrap_or(raw.text);
        if self.quoting == Quoting::Trusted
            || !could_be_several_rows(text, self.delimiter.into(), self.width)
        {
            return Ok(());
        }

        Err(Error::unreadable(format!(
            "line {}: a quoted cell runs over {lines} lines that look like whole rows; set the \
             source's `quote` to none if quotes are plain characters here, such as inch marks, or \
             to '\"' if it is one cell",
            raw.line
        )))
    }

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

    fn describe_misfit(&self, raw: &RawRow) -> String {
        let fields = raw.spans.len();
        let counted = count(fields as u64, "field");
        let named_fields = self.named_fields;

        let habit = if self.width > named_fields {
            " and rows end in a separator"
        } else {
            ""
        };
        if fields == named_fields {
            return "lacks the separator that the other rows end in, so a field may be missing; \
                    complete the row"
                .into();
        }

        let advice = if fields > named_fields {
            "put a value that holds the separator in quotes"
        } else {
            "complete the row, or if it is no data, leave it out by the source's `skip` or `footer`"
        };
        format!("has {counted}, where the header has {named_fields}{habit}; {advice}")
    }
}

#[inline]
fn lines_taken(raw: &RawRow) -> u64 {
    match raw.original {
        // Only a row whose cells were copied can hold line ends, so no other row is searched for them.
        Some(original) if original.as_ptr() != raw.text.as_ptr() => 1 + count_line_ends(original),
        _ => 1,
    }
}

fn unclosed_quote(line: u64) -> Error {
    Error::unreadable(format!(
        "line {line}: a quote opens in this row and is never closed; close it, or if the file is \
         cut off, have it delivered again; if quotes are plain characters here, set the source's \
         `quote` to none, and if a backslash escapes them, set the source's `escape`"
    ))
}
