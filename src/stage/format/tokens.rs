//! The fields of a delimited row. The `csv` crate would take a file that is cut off inside quotes for a whole one.

use super::text::{last_line_end, split_line};
use super::{Cells, Kind, Raw};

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
        let (first_line, rest) = split_line(text);
        let mut start = 0;
        for at in memchr::memchr2_iter(self.delimiter, b'"', first_line.as_bytes()).chain([first_line.len()]) {
            if first_line.as_bytes().get(at) == Some(&b'"') {
                return self.quoted_row(text, line);
            }
            self.cells.spans.push((if at == start { Kind::Null } else { Kind::Written }, start, at));
            start = at + 1;
        }
        Some((Raw { line, text: first_line, spans: &self.cells.spans, flaw: None, original: Some(first_line) }, rest))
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
                return Some((Raw { flaw, original, ..self.cells.raw(line) }, split_line(rest).1));
            }
            rest = &rest[1..];
        }
    }
}
