//! From a file's cells to the canonical values of a source's columns.

use std::borrow::Cow;

use super::convention::Conventions;
use super::format::{Header, Kind, Raw};
use super::header::Wanted;
use super::{Blob, Fault, Line, Stage};
use crate::error::{Result, quoted};
use crate::model::{Column, HashKeys, Source};
use crate::value::time::UTC;
use crate::value::{Convention, Invalid, Row, Spelling, Type, any_byte, json, nfc};

/// Excel keeps 15 digits of a number that is typed in, and turns the others into zeros.
const EXACT_INTEGERS: f64 = 1e15;
const TOTALS: [&str; 11] = [
    "row",
    "rows",
    "rows affected",
    "total",
    "totals",
    "grand total",
    "subtotal",
    "sum",
    "summe",
    "gesamt",
    "gesamtsumme",
];

struct Bound<'a> {
    index: usize,
    column: &'a Column,
    cell: usize,
    spelling: Spelling<'a>,
    /// Neither the model nor the type settles its convention.
    is_open: bool,
    /// No setting gives its cells another meaning.
    is_usual: bool,
}

/// How one file's rows become lines.
pub struct Typing<'a> {
    source: &'a Source,
    hash_keys: Option<HashKeys>,
    bound: Vec<Bound<'a>>,
    null_values: &'a [String],
    conventions: Conventions<'a>,
    header: Header,
}

/// `str::trim`, but quick to see that there is nothing to do.
#[inline]
fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~'] | [b'!'..=b'~', .., b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

/// A key part is trimmed and in NFC, and NULL if it is empty; unless another tool's rules are to be followed.
#[inline]
pub fn key_part<'t>(column: &Column, hash_keys: Option<HashKeys>, text: &'t str) -> Option<Cow<'t, str>> {
    match hash_keys {
        Some(keys) if column.has_peer_rules => {
            let part = text.trim_matches(' ');
            (!part.is_empty() || keys.rules.is_datavault4dbt()).then(|| part.into())
        }
        _ => Some(nfc(trim(text))).filter(|part| !part.is_empty()),
    }
}

/// A spreadsheet computes to 15 digits and shows no more; what the double has beyond them is not part of the number.
fn spreadsheet_number(text: &str) -> Result<String, Invalid> {
    match text.parse::<f64>().unwrap_or(f64::NAN) {
        number if number.fract() == 0.0 && number.abs() < EXACT_INTEGERS => Ok(text.into()),
        number if number.abs() < EXACT_INTEGERS => Type::Numeric(None).canonical(&format!("{number:.14e}")),
        _ => {
            Err("is too long for a spreadsheet's number, which has lost its last digits; store the cell as text".into())
        }
    }
}

impl<'a> Typing<'a> {
    pub fn new(stage: &Stage<'a>, blob: &'a Blob, wanted: &'a Wanted, header: Header) -> Result<Self> {
        let (source, dialect) = (stage.source, wanted.dialect);
        let bind = |(index, cell)| {
            let column: &Column = &source.columns[index];
            let format = column.format.as_deref().or(dialect.date_format.as_deref().filter(|_| column.ty.has_date()));
            let spelling = Spelling {
                convention: dialect.decimal.filter(|_| column.ty.is_number()),
                format,
                zone: source.timezone.as_ref(),
            };
            let is_open =
                (column.ty.is_number() || column.ty.has_date()) && spelling.convention.is_none() && format.is_none();
            Bound {
                index,
                column,
                cell,
                spelling,
                is_open,
                is_usual: dialect.null_values.is_empty() && format.is_none(),
            }
        };
        let bound: Vec<Bound> = wanted.bind(&header)?.into_iter().map(bind).collect();
        let conventions =
            Conventions::new(blob, wanted, &header, bound.iter().map(|bound| (bound.column.ty, bound.cell)));
        Ok(Typing { source, hash_keys: stage.hash_keys, bound, null_values: &dialect.null_values, conventions, header })
    }

    /// The source's columns that the file has.
    pub fn columns(&self) -> Vec<usize> {
        self.bound.iter().map(|bound| bound.index).collect()
    }

    /// The header's names that no column takes.
    pub fn unused(&self) -> impl Iterator<Item = &String> {
        let is_used = |cell| self.bound.iter().any(|bound| bound.cell == cell);
        self.header
            .names
            .iter()
            .enumerate()
            .filter(move |(cell, name)| !is_used(*cell) && !name.trim().is_empty())
            .map(|(_, name)| name)
    }

    /// Whether a row begins as a table's sum does.
    #[inline]
    pub fn is_total(&self, raw: &Raw) -> bool {
        let Some(cell) = raw.spans.iter().position(|span| span.0 != Kind::Null) else { return false };
        let (kind, text) = raw.cell(cell);
        let label = || text.trim_matches(|c: char| !c.is_alphabetic());
        kind == Kind::Written
            && matches!(text.as_bytes().first().map(u8::to_ascii_lowercase), Some(b't' | b'g' | b's' | b'('))
            && TOTALS.iter().any(|word| label().eq_ignore_ascii_case(word))
            && self.header.names.len() > 1
            && !self.bound.iter().any(|bound| bound.cell == cell && bound.column.verbatim)
    }

    #[inline]
    pub fn apply(&self, raw: &Raw, line: &mut Line) {
        line.row.reset(self.source.columns.len());
        line.faults.clear();
        let names = &self.header.names;
        let is_header = self.header.line.is_some()
            && names.iter().zip(raw.texts()).all(|(name, cell)| name == cell.trim_start_matches('\u{feff}'));
        if let Some(flaw) =
            raw.flaw.or(is_header.then_some("repeats the header; remove it, or give the files one by one"))
        {
            return line.faults.push(Fault { column: None, message: format!("the row {flaw}") });
        }
        let is_ascii = raw.original.is_some_and(|text| !any_byte(text, |byte| byte as i8 <= 0));
        for (n, bound) in self.bound.iter().enumerate() {
            let (kind, text) = raw.cell(bound.cell);
            // Most cells are canonical as they stand.
            if is_ascii && kind == Kind::Written && bound.is_usual && self.usual(n, bound, text, &mut line.row) {
                continue;
            }
            if let Err(why) = self.cell(n, bound, kind, text, &mut line.row) {
                let value = if kind == Kind::Broken { "the cell".into() } else { quoted(text) };
                line.faults.push(Fault {
                    column: Some(bound.index),
                    message: format!("column `{}`: {value} {why}", bound.column.name),
                });
            }
        }
    }

    /// Takes a cell of ASCII with no NUL if it is in the commonest spelling of its type.
    #[inline]
    fn usual(&self, n: usize, bound: &Bound, text: &str, row: &mut Row) -> bool {
        let has_point =
            || bound.spelling.convention.or_else(|| self.conventions.settled(n)) == Some(Convention::DecimalPoint);
        row.write(bound.index, |out| bound.column.ty.parse_usual(text, has_point, out).ok_or(())).is_ok()
    }

    fn means_null(&self, column: &Column, text: &str) -> bool {
        !column.verbatim && self.null_values.iter().any(|null| null == text)
    }

    /// The reader has taken the string out of its quotes. Without them, `"123"` would become a number.
    fn json_string(&self, bound: &Bound, text: &str, row: &mut Row) -> Result<(), Invalid> {
        if self.means_null(bound.column, text) {
            return Ok(());
        }
        row.write(bound.index, |out| Type::Jsonb.parse(&json::quote(text), Spelling::default(), out))
    }

    #[inline(never)]
    fn cell(&self, n: usize, bound: &Bound, kind: Kind, text: &str, row: &mut Row) -> Result<(), Invalid> {
        let Bound { column, index, mut spelling, .. } = *bound;
        let (ty, owned): (Type, String);
        ty = column.ty;
        let is_exact = ty == Type::Text && (matches!(kind, Kind::Text | Kind::JsonString) || column.verbatim);
        let text = match kind {
            Kind::Null => return Ok(()),
            Kind::Broken => return Err(text.to_owned().into()),
            Kind::JsonString if ty == Type::Jsonb => return self.json_string(bound, text, row),
            Kind::Written | Kind::Text | Kind::JsonString | Kind::Lines if is_exact => text,
            Kind::Written | Kind::Text | Kind::JsonString => trim(text),
            Kind::Lines => {
                owned = text.trim().replace("\r\n", "\n").replace('\r', "\n");
                &owned
            }
            Kind::Float if ty != Type::Double => {
                owned = spreadsheet_number(text)?;
                &owned
            }
            Kind::Bytes if ty != Type::Bytea => {
                owned = hex::decode(&text[2..])
                    .ok()
                    .and_then(|bytes| String::from_utf8(bytes).ok())
                    .ok_or("is bytes and no text; declare the column as bytea")?;
                &owned
            }
            Kind::Utc => {
                spelling.zone = Some(&UTC);
                text
            }
            Kind::Value | Kind::Float | Kind::Bytes => text,
        };
        if matches!(kind, Kind::Written | Kind::Text | Kind::JsonString | Kind::Lines) {
            if (text.is_empty() && !is_exact) || self.means_null(column, text) {
                return Ok(());
            }
            if bound.is_open {
                spelling.convention = self.conventions.of(n, text)?;
            }
        } else {
            // A real date needs no format; a number such as 31012024 may.
            let is_number = text.bytes().all(|byte| byte.is_ascii_digit());
            spelling = Spelling { convention: None, format: spelling.format.filter(|_| is_number), ..spelling };
        }
        if ty != Type::Text || !column.is_key {
            return row.write(index, |out| ty.parse(text, spelling, out));
        }
        key_part(column, self.hash_keys, text)
            .map_or(Ok(()), |part| row.write(index, |out| ty.parse(&part, spelling, out)))
    }
}
