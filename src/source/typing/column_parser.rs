//! From one cell to the canonical value of its column.

use super::conventions::{Conventions, WatchedColumn};
use super::trimming::{key_part, trim};
use crate::index::ColumnIndex;
use crate::model::{Column, Dialect, HashKeys};
use crate::source::context::ReadContext;
use crate::source::format::CellKind;
use crate::source::header::ColumnCell;
use crate::value::time::{UTC, is_count};
use crate::value::{Convention, Invalid, Row, Spelling, Type, UNCHANGED, json};

/// Excel keeps 15 digits of a number that is typed in, and turns the others into zeros.
const EXACT_SPREADSHEET_INTEGERS: f64 = 1e15;

/// Parses one column of one file.
pub struct ColumnParser<'a> {
    pub index: ColumnIndex,
    pub column: &'a Column,
    /// Where the file's rows have it.
    pub cell: usize,
    /// What the model says of how its values are spelled.
    spelling: Spelling<'a>,
    null_values: &'a [String],
    /// The text that means "as before".
    unchanged: Option<&'a str>,
    is_payload: bool,
    hash_keys: Option<HashKeys>,
    watched: WatchedColumn,
    /// Its type has several conventions and the model names none, so the file's values decide.
    needs_convention: bool,
    /// No setting gives its cells another meaning than the usual one.
    has_shortcut: bool,
}

impl<'a> ColumnParser<'a> {
    pub fn new(
        context: &ReadContext<'a>,
        dialect: &'a Dialect,
        located: ColumnCell,
        watched: WatchedColumn,
    ) -> Self {
        let column = &context.source.columns[located.column];

        let mut spelling = Spelling {
            convention: None,
            format: column.format.as_deref(),
            zone: context.source.timezone.as_ref(),
        };
        if column.ty.is_number() {
            spelling.convention = dialect.decimal;
        }
        if column.ty.has_date() && spelling.format.is_none() {
            spelling.format = dialect.date_format.as_deref();
        }

        let stream = context.source.stream();
        let unchanged = stream.and_then(|stream| stream.unchanged.as_deref());
        let has_conventions = column.ty.is_number() || column.ty.has_date();
        let is_settled = spelling.convention.is_some() || spelling.format.is_some();

        ColumnParser {
            index: located.column,
            column,
            cell: located.cell,
            spelling,
            null_values: &dialect.null_values,
            unchanged,
            is_payload: context.source.is_payload(located.column),
            hash_keys: context.hash_keys,
            watched,
            needs_convention: has_conventions && !is_settled,
            has_shortcut: dialect.null_values.is_empty()
                && spelling.format.is_none()
                && unchanged.is_none(),
        }
    }

    /// The shortcut for a cell of ASCII with no NUL. It sets the column if the cell is in the
    /// commonest spelling of its type, and returns whether it did.
    #[inline]
    pub fn parse_usual(&self, text: &str, conventions: &Conventions, row: &mut Row) -> bool {
        if !self.has_shortcut {
            return false;
        }

        let has_decimal_point = || {
            let from_model = self.spelling.convention;
            let convention = from_model.or_else(|| conventions.known(self.watched));
            convention == Some(Convention::DecimalPoint)
        };

        let ty = self.column.ty;
        let written = row.write(self.index, |out| {
            ty.parse_usual(text, has_decimal_point, out).ok_or(())
        });
        written.is_ok()
    }

    /// Sets the column from any cell, or leaves it NULL.
    // Inlined, it would crowd the shortcut's loop.
    #[inline(never)]
    pub fn parse(
        &self,
        kind: CellKind,
        text: &str,
        conventions: &Conventions,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        let ty = self.column.ty;

        match kind {
            CellKind::Null => Ok(()),
            CellKind::Broken => Err(text.to_owned().into()),
            _ if self.means_unchanged(kind, text) => self.set_unchanged(row),

            CellKind::JsonString if ty == Type::Jsonb => self.parse_json_string(text, row),
            CellKind::Text | CellKind::JsonString if ty == Type::Text => self.keep_exact(text, row),
            CellKind::Written | CellKind::WrittenLines if self.is_verbatim_text() => {
                self.keep_exact(text, row)
            }

            CellKind::Written | CellKind::Text | CellKind::JsonString => {
                self.parse_written(trim(text), conventions, row)
            }
            CellKind::WrittenLines => {
                let text = text.trim().replace("\r\n", "\n").replace('\r', "\n");
                self.parse_written(&text, conventions, row)
            }

            CellKind::SpreadsheetNumber if ty != Type::Double => {
                self.parse_value(&spreadsheet_number(text)?, self.spelling, row)
            }
            CellKind::Bytes if ty != Type::Bytea => {
                self.parse_value(&bytes_as_text(text)?, self.spelling, row)
            }
            CellKind::UtcTimestamp => {
                let in_utc = Spelling {
                    zone: Some(&UTC),
                    ..self.spelling
                };
                self.parse_value(text, in_utc, row)
            }
            CellKind::Value | CellKind::SpreadsheetNumber | CellKind::Bytes => {
                self.parse_value(text, self.spelling, row)
            }
        }
    }

    /// A cell as a number of any size, whatever the column's type.
    pub fn total(
        &self,
        kind: CellKind,
        text: &str,
        conventions: &Conventions,
    ) -> Result<Option<String>, Invalid> {
        let text = trim(text);
        if text.is_empty() || self.means_null(text) {
            return Ok(None);
        }
        if kind == CellKind::SpreadsheetNumber {
            return Type::Numeric(None)
                .canonical(&spreadsheet_number(text)?)
                .map(Some);
        }

        let mut spelling = Spelling::default();
        if kind.is_text() && self.column.ty.is_number() {
            spelling.convention = match self.spelling.convention {
                None => conventions.for_value(self.watched, text)?,
                given => given,
            };
        }

        let mut total = String::new();
        Type::Numeric(None).parse(text, spelling, &mut total)?;
        Ok(Some(total))
    }

    fn is_verbatim_text(&self) -> bool {
        self.column.ty == Type::Text && self.column.verbatim
    }

    fn means_unchanged(&self, kind: CellKind, text: &str) -> bool {
        let text = if kind == CellKind::Written {
            trim(text)
        } else {
            text
        };

        self.unchanged == Some(text)
    }

    fn set_unchanged(&self, row: &mut Row) -> Result<(), Invalid> {
        if !self.is_payload {
            return Err("means \"as before\", but each event needs its own value here".into());
        }

        row.set(self.index, Some(UNCHANGED));
        Ok(())
    }

    fn means_null(&self, text: &str) -> bool {
        !self.column.verbatim && self.null_values.iter().any(|null| null == text)
    }

    /// The reader has taken the string out of its quotes. Without them, `"123"` would become a
    /// number.
    fn parse_json_string(&self, text: &str, row: &mut Row) -> Result<(), Invalid> {
        if self.means_null(text) {
            return Ok(());
        }

        self.set(&json::quote(text), Spelling::default(), row)
    }

    /// For a text that is not trimmed, and that is no NULL when it is empty.
    fn keep_exact(&self, text: &str, row: &mut Row) -> Result<(), Invalid> {
        if self.means_null(text) {
            return Ok(());
        }

        self.set(text, self.spelling, row)
    }

    /// For a trimmed text in whatever spelling its writer is used to.
    fn parse_written(
        &self,
        text: &str,
        conventions: &Conventions,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        if text.is_empty() || self.means_null(text) {
            return Ok(());
        }

        let mut spelling = self.spelling;
        if self.needs_convention {
            spelling.convention = conventions.for_value(self.watched, text)?;
        }

        self.set(text, spelling, row)
    }

    /// For a value that has a type in its file, and so comes in a machine's spelling.
    fn parse_value(
        &self,
        text: &str,
        mut spelling: Spelling,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        spelling.convention = None;

        // A real date needs no format. A number such as 31012024 may.
        if !is_count(text) {
            spelling.format = None;
        }

        self.set(text, spelling, row)
    }

    fn set(&self, text: &str, spelling: Spelling, row: &mut Row) -> Result<(), Invalid> {
        let ty = self.column.ty;

        if ty != Type::Text || !self.column.is_key {
            return row.write(self.index, |out| ty.parse(text, spelling, out));
        }

        match key_part(self.column, self.hash_keys, text) {
            Some(part) => row.write(self.index, |out| ty.parse(&part, spelling, out)),
            None => Ok(()),
        }
    }
}

/// A spreadsheet computes to 15 digits, and shows no more. What the double has beyond them is not
/// part of the number.
fn spreadsheet_number(text: &str) -> Result<String, Invalid> {
    let number = match text.parse::<f64>() {
        Ok(number) if number.abs() < EXACT_SPREADSHEET_INTEGERS => number,
        _ => {
            return Err(Invalid::from(
                "is too long for a spreadsheet's number, which has lost its last digits; store \
                 the cell as text",
            ));
        }
    };

    if number.fract() == 0.0 {
        return Ok(text.into());
    }
    Type::Numeric(None).canonical(&format!("{number:.14e}"))
}

fn bytes_as_text(hex_text: &str) -> Result<String, Invalid> {
    const NOT_TEXT: &str = "is bytes and no text; declare the column as bytea";

    let bytes = hex::decode(hex_text.trim_start_matches("\\x")).map_err(|_| NOT_TEXT)?;
    String::from_utf8(bytes).map_err(|_| NOT_TEXT.into())
}
