//! The fields of a delimited row. The `csv` crate would take a file that is cut off inside quotes for a whole one.

use super::text::{after_line_end, last_line_end};
use super::{Cells, Kind, Raw, Span};

/// Where the quoted field that starts after an opening quote ends.
fn closing_quote(text: &[u8]) -> Option<usize> {
    let mut from = 0;
    loop {
        let at = from + memchr::memchr(b'"', &text[from..])?;
        if text.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        from = at + 2;
    }
}

/// How much of the text is whole rows.
pub fn whole_rows(text: &str, delimiter: u8) -> usize {
    let (bytes, mut from, mut whole) = (text.as_bytes(), 0, 0);
    loop {
        let quote = memchr::memchr(b'"', &bytes[from..]).map_or(bytes.len(), |at| from + at);
        if let end @ 1.. = last_line_end(&text[from..quote]) {
            whole = from + end;
        }
        // A quote counts only at the start of a field.
        let opens = bytes[..quote]
            .iter()
            .rfind(|&&b| b != b' ' || b == delimiter)
            .is_none_or(|&b| b == delimiter || b == b'\n' || b == b'\r');
        from =
            match bytes.get(quote + 1..).map(|rest| if opens { closing_quote(rest).map(|at| at + 1) } else { Some(0) })
            {
                Some(Some(length)) => quote + 1 + length,
                _ => return whole,
            };
    }
}

const BLOCK: usize = 64;

/// A bit for each byte that may end a field. Fields are short, so one test of a block beats a search for each.
#[inline]
fn marks(block: &[u8], delimiter: u8) -> u64 {
    let mut flags = [0; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        *flag = u8::from((byte == delimiter) | (byte == b'"') | (byte <= b'\r'));
    }
    // The product gathers eight bytes' low bits in its top byte.
    flags
        .as_chunks()
        .0
        .iter()
        .rev()
        .fold(0, |marks, &eight| marks << 8 | u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56)
}

#[inline]
fn span(start: usize, end: usize) -> Span {
    (if start == end { Kind::Null } else { Kind::Written }, start, end)
}

pub struct Tokens {
    delimiter: u8,
    cells: Cells,
}

impl Tokens {
    pub fn new(delimiter: u8) -> Tokens {
        Tokens { delimiter, cells: Cells::default() }
    }

    /// The first row of a text, and what follows it; or nothing, if the text ends inside quotes.
    #[inline]
    pub fn row<'a, 't: 'a>(&'a mut self, text: &'t str, line: u64) -> Option<(Raw<'a>, &'t str)> {
        self.cells.clear();
        let (mut start, delimiter) = (0, self.delimiter);
        let end = 'row: {
            for (n, block) in text.as_bytes().chunks(BLOCK).enumerate() {
                let mut marks = marks(block, delimiter);
                while marks != 0 {
                    let at = n * BLOCK + marks.trailing_zeros() as usize;
                    match text.as_bytes()[at] {
                        b'"' => return self.quoted_row(text, line),
                        b'\n' | b'\r' => break 'row at,
                        byte if byte == delimiter => {
                            self.cells.spans.push(span(std::mem::replace(&mut start, at + 1), at))
                        }
                        _ => {}
                    }
                    marks &= marks - 1;
                }
            }
            text.len()
        };
        self.cells.spans.push(span(start, end));
        let (row, rest) = (&text[..end], after_line_end(&text[end..]));
        Some((Raw { line, text: row, spans: &self.cells.spans, flaw: None, original: Some(row) }, rest))
    }

    fn quoted_row<'a, 't: 'a>(&'a mut self, text: &'t str, line: u64) -> Option<(Raw<'a>, &'t str)> {
        self.cells.clear();
        let (delimiter, mut rest, mut flaw) = (self.delimiter, text, None);
        let field_end = |text: &str| memchr::memchr3(delimiter, b'\n', b'\r', text.as_bytes()).unwrap_or(text.len());
        loop {
            let cell = self.cells.spans.len();
            if let Some(inside) = rest.trim_start_matches(|c| c == ' ' && delimiter != b' ').strip_prefix('"') {
                let (value, after) = inside.split_at(closing_quote(inside.as_bytes())?);
                let kind = if value.contains('\r') { Kind::Lines } else { Kind::Written };
                if value.contains('"') {
                    self.cells.set(cell, kind, &value.replace("\"\"", "\""))
                } else {
                    self.cells.set(cell, kind, value)
                }
                let stray;
                (stray, rest) = after[1..].split_at(field_end(&after[1..]));
                if !stray.trim().is_empty() {
                    flaw = Some(
                        "has text after a closing quote; put the whole field in quotes, and double each quote inside it",
                    );
                }
            } else {
                let value;
                (value, rest) = rest.split_at(field_end(rest));
                self.cells.set(cell, if value.is_empty() { Kind::Null } else { Kind::Written }, value);
            }
            if rest.as_bytes().first() != Some(&delimiter) {
                let original = Some(&text[..text.len() - rest.len()]);
                return Some((Raw { flaw, original, ..self.cells.raw(line) }, after_line_end(rest)));
            }
            rest = &rest[1..];
        }
    }
}
