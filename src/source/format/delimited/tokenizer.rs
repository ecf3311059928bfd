//! Splitting a delimited row into its fields.

use std::borrow::Cow;

use crate::model::Quoting;
use crate::source::format::raw_row::{CellBuffer, CellKind, CellSpan, RawRow};
use crate::source::format::text::{skip_line_end, whole_lines_length};
use crate::value::limits::MOST_FIELDS;

/// Ctrl-Z, which old programs write after the last line.
pub const DOS_END_OF_FILE: char = '\x1A';

/// How many bytes are tested at once: one for each bit of a `u64`.
const BLOCK_BYTES: usize = 64;

const TEXT_AFTER_QUOTE: &str = "has text after a closing quote; put the whole field in quotes, \
                                and double each quote inside it; if a backslash stands before those, set the source's `escape`";

const TOO_MANY_FIELDS: &str = "has more than the limit of 100,000 fields; remove it";

pub struct Tokenizer {
    delimiter: u8,
    has_quotes: bool,
    escape: Option<u8>,
    /// The fields of a simple row, which are read where they stand.
    spans: Vec<CellSpan>,
    /// The fields of any other row, which are copied without their quotes.
    cells: CellBuffer,
}

/// What the field at hand has had so far.
#[derive(Clone, Copy)]
enum Field {
    Unquoted,
    /// Its opening quote.
    Open,
    ClosedAt(usize),
}

impl Field {
    /// Returns `None` unless it ends with its closing quote, or has no quotes.
    #[inline]
    fn span(self, start: usize, end: usize) -> Option<CellSpan> {
        match self {
            Field::Unquoted => Some(CellSpan {
                kind: unquoted_kind(end - start),
                start,
                end,
            }),
            Field::ClosedAt(quote) if quote + 1 == end => Some(CellSpan {
                kind: CellKind::Written,
                start: start + 1,
                end: quote,
            }),
            Field::Open | Field::ClosedAt(_) => None,
        }
    }
}

impl Tokenizer {
    pub fn new(delimiter: u8, quoting: Quoting, escape: Option<u8>) -> Tokenizer {
        Tokenizer {
            delimiter,
            has_quotes: has_quotes(quoting),
            escape,
            spans: Vec::new(),
            cells: CellBuffer::default(),
        }
    }

    /// The first row of a text, and what follows it. `None` if the text ends inside quotes.
    #[inline]
    pub fn row<'a, 't: 'a>(
        &'a mut self,
        text: &'t str,
        line: u64,
    ) -> Option<(RawRow<'a>, &'t str)> {
        let Some(length) = self.split_simple_row(text.as_bytes()) else {
            return self.row_with_quotes(text, line);
        };

        let (row, rest) = text.split_at(length);
        let raw = RawRow {
            line,
            text: row,
            spans: &self.spans,
            flaw: None,
            original: Some(row),
        };
        Some((raw, skip_line_end(rest)))
    }

    /// Finds the first row's fields, and returns its length. It gives up at a quote that does not simply enclose a
    /// field of one line, or if there are too many.
    #[inline]
    fn split_simple_row(&mut self, text: &[u8]) -> Option<usize> {
        self.spans.clear();
        let delimiter = self.delimiter;
        let mut field = Field::Unquoted;
        let mut field_start = 0;

        for (block_number, block) in text.chunks(BLOCK_BYTES).enumerate() {
            if self.spans.len() > MOST_FIELDS {
                return None;
            }

            let mut special = special_bytes(block, delimiter);
            while special != 0 {
                let position = block_number * BLOCK_BYTES + special.trailing_zeros() as usize;
                // This clears the lowest bit.
                special &= special - 1;

                match (text[position], field) {
                    (b'"', _) if !self.has_quotes => {}
                    (b'"', Field::Unquoted) if position == field_start && self.escape.is_none() => {
                        field = Field::Open
                    }
                    (b'"', Field::Open) => field = Field::ClosedAt(position),
                    (b'"', _) | (b'\n' | b'\r', Field::Open) => return None,
                    (b'\n' | b'\r', _) => {
                        self.spans.push(field.span(field_start, position)?);
                        return Some(position);
                    }
                    (byte, Field::Unquoted | Field::ClosedAt(_)) if byte == delimiter => {
                        self.spans.push(field.span(field_start, position)?);
                        field = Field::Unquoted;
                        field_start = position + 1;
                    }
                    _ => {}
                }
            }
        }

        self.spans.push(field.span(field_start, text.len())?);
        Some(text.len())
    }

    fn row_with_quotes<'a, 't: 'a>(
        &'a mut self,
        text: &'t str,
        line: u64,
    ) -> Option<(RawRow<'a>, &'t str)> {
        self.cells.clear();
        let mut rest = text;
        let mut flaw = None;

        loop {
            // The row's end must still be found, but its cells would take 24 bytes each.
            if self.cells.width() > MOST_FIELDS {
                self.cells.clear();
                flaw = Some(TOO_MANY_FIELDS);
            }

            if let Some(inside) = self.strip_opening_quote(rest) {
                let after_quote = self.push_quoted_field(inside)?;
                let (stray, after_field) = self.split_field(after_quote);
                if !stray.trim().is_empty() {
                    flaw = Some(TEXT_AFTER_QUOTE);
                }
                rest = after_field;
            } else if let Some((value, after_field)) = self.split_wrapped_field(rest) {
                self.cells.push(CellKind::Wrapped, value);
                rest = after_field;
            } else {
                let (value, after_field) = self.split_field(rest);
                self.cells.push(unquoted_kind(value.len()), value);
                rest = after_field;
            }

            if rest.as_bytes().first() != Some(&self.delimiter) {
                break;
            }
            rest = &rest[1..];
        }

        let raw = RawRow {
            flaw,
            original: Some(&text[..text.len() - rest.len()]),
            ..self.cells.row(line)
        };
        Some((raw, skip_line_end(rest)))
    }

    /// Spaces may stand before the quote, unless they are the delimiter.
    #[inline]
    fn strip_opening_quote<'t>(&self, field: &'t str) -> Option<&'t str> {
        if !self.has_quotes {
            None
        } else if self.delimiter == b' ' {
            field.strip_prefix('"')
        } else {
            field.trim_start_matches(' ').strip_prefix('"')
        }
    }

    /// Takes a field from after its opening quote, and returns what follows its closing one.
    #[inline]
    fn push_quoted_field<'t>(&mut self, inside: &'t str) -> Option<&'t str> {
        let end = closing_quote(inside.as_bytes(), self.escape)?;
        let value = unescape(&inside[..end], self.escape);

        match strip_wrapping(&value) {
            Some((wrapped, "")) => self.cells.push(CellKind::Wrapped, wrapped),
            _ => self.cells.push(CellKind::of_written(&value), &value),
        }
        Some(&inside[end + 1..])
    }

    /// Takes a field such as `="007"`, and returns its value and what follows the field.
    #[inline]
    fn split_wrapped_field<'t>(&self, field: &'t str) -> Option<(&'t str, &'t str)> {
        let (value, after_quote) = strip_wrapping(field).filter(|_| self.has_quotes)?;
        let (stray, after_field) = self.split_field(after_quote);
        stray.trim().is_empty().then_some((value, after_field))
    }

    /// Splits a text before its first delimiter or line end.
    #[inline]
    fn split_field<'t>(&self, text: &'t str) -> (&'t str, &'t str) {
        let end = memchr::memchr3(self.delimiter, b'\n', b'\r', text.as_bytes());

        text.split_at(end.unwrap_or(text.len()))
    }
}

/// A bit for each byte of a block that may end a field or open a quote. Fields are short, so one
/// test of a whole block beats a search for each.
#[inline]
fn special_bytes(block: &[u8], delimiter: u8) -> u64 {
    /// Multiplying by it gathers the lowest bits of eight bytes in the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;

    // With no branches, this compiles to vector instructions.
    let mut flags = [0; BLOCK_BYTES];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == delimiter) | (byte == b'"') | (byte <= b'\r'));
    }

    let (groups_of_eight, _) = flags.as_chunks();
    let mut bits = 0;
    for &group in groups_of_eight.iter().rev() {
        bits = bits << 8 | u64::from_le_bytes(group).wrapping_mul(GATHER) >> 56;
    }

    bits
}

#[inline]
fn unquoted_kind(length: usize) -> CellKind {
    if length == 0 {
        CellKind::Null
    } else {
        CellKind::Written
    }
}

/// Splits a text that starts as `="007"` does into what the quotes hold, and what follows them.
#[inline]
fn strip_wrapping(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix("=\"")?;
    let end = inside.find(['"', '\n', '\r'])?;
    Some((&inside[..end], inside[end..].strip_prefix('"')?))
}

/// Where a field ends, given the text after its opening quote. A doubled or escaped quote does not
/// end it.
fn closing_quote(inside: &[u8], escape: Option<u8>) -> Option<usize> {
    let mut from = 0;
    loop {
        let rest = inside.get(from..)?;
        let special = from + memchr::memchr2(b'"', escape.unwrap_or(b'"'), rest)?;
        if inside[special] == b'"' && inside.get(special + 1) != Some(&b'"') {
            return Some(special);
        }
        from = special + 2;
    }
}

/// A quoted field's value. An escape before anything but a quote or itself is a plain character.
#[inline]
fn unescape(quoted: &str, escape: Option<u8>) -> Cow<'_, str> {
    let escape = escape.map_or('"', char::from);
    if memchr::memchr2(b'"', escape as u8, quoted.as_bytes()).is_none() {
        return quoted.into();
    }

    let mut value = String::with_capacity(quoted.len());
    let mut characters = quoted.chars().peekable();
    while let Some(character) = characters.next() {
        let is_escaped = |&next: &char| {
            (character == escape && next == escape)
                || ([escape, '"'].contains(&character) && next == '"')
        };
        value.push(characters.next_if(is_escaped).unwrap_or(character));
    }
    value.into()
}

/// How many bytes of a text are whole rows: up to its last line end outside of quotes.
pub fn whole_rows_length(text: &str, delimiter: u8, quoting: Quoting, escape: Option<u8>) -> usize {
    if !has_quotes(quoting) {
        return whole_lines_length(text);
    }

    let bytes = text.as_bytes();
    let mut whole_length = 0;
    let mut from = 0;

    loop {
        // Where all fields have quotes, one follows the other with only a delimiter between them.
        while bytes[from..].starts_with(&[delimiter, b'"']) {
            match closing_quote(&bytes[from + 2..], escape) {
                Some(distance) => from += distance + 3,
                None => return whole_length,
            }
        }

        let next_quote = memchr::memchr(b'"', &bytes[from..]).map(|distance| from + distance);

        let outside_quotes = &text[from..next_quote.unwrap_or(text.len())];
        let lines_length = whole_lines_length(outside_quotes);
        if lines_length > 0 {
            whole_length = from + lines_length;
        }

        let Some(quote) = next_quote else {
            return whole_length;
        };
        from = quote + 1;

        // A quote inside a field, as in `5" disk`, is a character like any other.
        if ends_at_field_start(&bytes[..quote], delimiter) {
            match closing_quote(&bytes[from..], escape) {
                Some(distance) => from += distance + 1,
                None => return whole_length,
            }
        }
    }
}

fn has_quotes(quoting: Quoting) -> bool {
    matches!(quoting, Quoting::Usual | Quoting::Trusted)
}

fn ends_at_field_start(text: &[u8], delimiter: u8) -> bool {
    let is_padding = |byte: u8| byte == b' ' && byte != delimiter;

    match text.iter().rfind(|&&byte| !is_padding(byte)) {
        Some(&byte) => byte == delimiter || byte == b'\n' || byte == b'\r',
        None => true,
    }
}

#[inline]
pub fn is_blank(field: &str) -> bool {
    field
        .chars()
        .all(|character| character.is_whitespace() || character == DOS_END_OF_FILE)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// It cuts the text into chunks as a reader does, first at `cut`. Blank lines are no rows.
    fn own_rows(text: &str, delimiter: u8, cut: usize) -> Vec<Vec<String>> {
        let start = &text[..text.floor_char_boundary(cut)];
        let (first, second) =
            text.split_at(whole_rows_length(start, delimiter, Quoting::Usual, None));

        let mut tokenizer = Tokenizer::new(delimiter, Quoting::Usual, None);
        let mut rows = Vec::new();
        for mut unread in [first, second] {
            while !unread.is_empty() {
                let (raw, rest) = tokenizer.row(unread, 1).unwrap();
                assert_eq!(raw.flaw, None);
                if raw.original != Some("") {
                    rows.push(raw.texts().map(String::from).collect());
                }
                unread = rest;
            }
        }
        rows
    }

    fn rows_by_csv_crate(text: &str, delimiter: u8) -> Vec<Vec<String>> {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());

        reader
            .records()
            .map(|record| record.unwrap().iter().map(String::from).collect())
            .collect()
    }

    /// The two differ on purpose in spaces before an opening quote, and in text after a closing one.
    fn field() -> impl Strategy<Value = String> {
        let quoted =
            "[a-cé ,;\t\r\n\"]{0,40}".prop_map(|text| format!("\"{}\"", text.replace('"', "\"\"")));

        prop_oneof![3 => "([a-cé][a-cé \"]{0,70})?", 1 => quoted]
    }

    proptest! {
        #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn it_finds_the_same_fields_as_the_csv_crate(
            rows in prop::collection::vec((prop::collection::vec(field(), 1..6), "\n|\r\n|\r"), 1..6),
            delimiter in "[,;\t]",
            has_last_line_end: bool,
            cut in 0..600usize,
        ) {
            let text: String = rows.iter().map(|(fields, end)| fields.join(&delimiter) + end).collect();
            let text = if has_last_line_end { &text } else { text.trim_end_matches(['\n', '\r']) };
            let delimiter = delimiter.as_bytes()[0];

            prop_assert_eq!(own_rows(text, delimiter, cut), rows_by_csv_crate(text, delimiter));
        }
    }
}
