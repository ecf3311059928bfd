//! Delimited text: finding the header and its separator, and holding each row to the header's width.

use super::text::{Text, line_ends, split_line};
use super::tokens::{Tokens, whole_rows};
use super::{Chunk, Consumer, Header, Raw};
use crate::error::{Error, Result};
use crate::stage::Blob;
use crate::stage::header::{SEARCHED_ROWS, Wanted};

const DELIMITERS: [u8; 4] = *b",;\t|";
const DOS_END_OF_FILE: char = '\x1A';

#[derive(Clone, Copy)]
struct Layout {
    delimiter: u8,
    /// The header's fields, up to the last that has a name.
    named: usize,
    /// The fields of a row. Those past the named ones are empty.
    width: usize,
}

struct Rows {
    text: String,
    line: u64,
    layout: Layout,
}

#[inline]
fn is_blank(text: &str) -> bool {
    text.chars().all(|c| c.is_whitespace() || c == DOS_END_OF_FILE)
}

/// The rows that start on each of the first lines, each with where it ends. A title's stray quote so spoils only itself.
fn first_rows(text: &str, delimiter: u8) -> Vec<(Vec<String>, usize)> {
    let mut tokens = Tokens::new(delimiter);
    let starts = std::iter::successors(Some(text), |rest| Some(split_line(rest).1)).take_while(|rest| !rest.is_empty());
    let row = |start| {
        tokens.row(start, 0).map(|(raw, rest)| (raw.texts().map(String::from).collect(), text.len() - rest.len()))
    };
    starts.take(SEARCHED_ROWS).map(row).map(Option::unwrap_or_default).collect()
}

/// A row that is cut off in its last field looks like a whole one, but for its line end.
fn check_line_end(rows: &str, first_line: u64) -> Result<()> {
    let rows = rows.trim_end_matches(DOS_END_OF_FILE);
    if rows.is_empty() || rows.ends_with(['\n', '\r']) {
        return Ok(());
    }

    Err(Error::refused(format!(
        "line {}, the last, has no line end, so the program that wrote it may have stopped inside the row; \
         run that again, or if the row is whole, end it with a line break or load it from a file",
        first_line + line_ends(rows)
    )))
}

pub fn read(mut text: Text, blob: &Blob, wanted: &Wanted, out: &mut dyn Consumer) -> Result<()> {
    while !text.at_end && line_ends(&text.ahead) < SEARCHED_ROWS as u64 && text.ahead.len() < 4 << 20 {
        text.fill()?;
    }
    let (first, rest) = split_line(&text.ahead);
    let announced = match first.trim_matches('"').to_ascii_lowercase().strip_prefix("sep=").map(str::as_bytes) {
        Some(&[delimiter, ..]) if delimiter.is_ascii() && delimiter != b'"' => Some(delimiter),
        _ => None,
    };
    if announced.is_some() {
        text.take(text.ahead.len() - rest.len());
    }
    let given = wanted.dialect.delimiter.or(announced);
    let candidates = given.as_ref().map_or(&DELIMITERS[..], std::slice::from_ref).iter().rev().map(|&delimiter| {
        let (rows, ends): (Vec<_>, Vec<_>) = first_rows(&text.ahead, delimiter).into_iter().unzip();
        let (score, at) = wanted.find(&rows);
        let width = rows.get(at).map_or(0, Vec::len);
        let alike = rows.iter().filter(|row| width > 1 && row.len() == width).count();
        (if wanted.is_anything() { (alike, score) } else { (score, width) }, delimiter, at, rows, ends)
    });
    let Some((_, delimiter, at, rows, ends)) = candidates.max_by_key(|candidate| candidate.0) else { return Ok(()) };
    let header =
        Header { point_is_decimal: delimiter == b',', ..wanted.header(&rows, at, |row| text.line + row as u64)? };
    let (head, line) = text.take(ends.get(at).copied().unwrap_or(0));
    if blob.is_piped {
        check_line_end(&head, line)?;
    }

    // A separator at the end of a row is a habit of the file only if most rows have it; else a value has slipped.
    let named = header.names.len();
    let widths: Vec<_> =
        rows.iter().skip(at + 1).filter(|row| !row.iter().all(|cell| is_blank(cell))).map(Vec::len).collect();
    let is_usual = |width: &usize| 2 * widths.iter().filter(|other| *other == width).count() > widths.len();
    let full = rows.get(at).map_or(0, Vec::len);
    let layout = Layout { delimiter, named, width: [full + 1, named].into_iter().find(is_usual).unwrap_or(full) };
    out.header(header)?;
    while let Some((rows, line)) = text.next(|text| whole_rows(text, delimiter))? {
        if blob.is_piped {
            check_line_end(&rows, line)?;
        }
        out.chunk(Box::new(Rows { text: rows, line, layout }))?;
    }
    Ok(())
}

impl Chunk for Rows {
    fn rows(&self, each: &mut dyn FnMut(Raw) -> Result<()>) -> Result<()> {
        let Layout { delimiter, named, width } = self.layout;
        let (mut tokens, mut rest, mut line) = (Tokens::new(delimiter), &*self.text, self.line);
        while !rest.is_empty() {
            let cut_off = || {
                Error::refused(format!(
                    "line {line}: a quote opens in this row and is never closed; close it, or if the file is cut off, have it delivered again"
                ))
            };
            let (raw, after) = tokens.row(rest, line).ok_or_else(cut_off)?;
            let is_quoted = raw.text.as_ptr() != rest.as_ptr();
            line += 1 + if is_quoted { line_ends(raw.original.unwrap_or_default()) } else { 0 };
            rest = after;
            let fields = raw.spans.len();
            if raw.flaw.is_none() && raw.texts().all(is_blank) {
                continue;
            }
            let lacks_only_separator = fields == named && !is_blank(raw.cell(named.saturating_sub(1)).1);
            if raw.flaw.is_some()
                || lacks_only_separator
                || (fields == width && (named..width).all(|cell| is_blank(raw.cell(cell).1)))
            {
                each(raw)?;
            } else {
                let fix = if fields > named {
                    "put a value that holds the separator in quotes"
                } else {
                    "complete the row, or remove it"
                };
                let ending = if width > named { " and rows end in a separator" } else { "" };
                let flaw = format!(
                    "has {}, where the header has {named}{ending}; {fix}",
                    crate::error::count(fields as u64, "field")
                );
                each(Raw { flaw: Some(&flaw), ..raw })?;
            }
        }
        Ok(())
    }
}
