//! From one cell to the canonical value of its column.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::conventions::{RowConventions, WatchedColumn};
use super::spreadsheet::{SHORTENED_KEY, is_shortened_key, spreadsheet_number};
use super::trimming::{key_part, trim};
use crate::error::quoted;
use crate::index::ColumnIndex;
use crate::model::{Column, Dialect, HashKeys};
use crate::source::context::ReadContext;
use crate::source::format::{CellKind, POSTGRES_NULL, decimal_clue, decode_decimal};
use crate::source::header::{ColumnCell, Header};
use crate::value::number::split_currency;
use crate::value::time::{UTC, is_count, with_day_and_month_swapped};
use crate::value::{
    Convention, Invalid, Respelling, Row, Spelling, Type, UNCHANGED, json, plain_whole_number,
    trim_key,
};

const LIKE_POSTGRES_NULL: &str = "is how a database writes NULL; set the source's `format: postgres_text`, \
                                  list it under `null_values`, or make the column `verbatim`";

/// Parses one column of one file.
pub struct ColumnParser<'a> {
    pub index: ColumnIndex,
    pub column: &'a Column,
    /// Where the file's rows have it.
    pub cell: usize,
    /// What the model says of how its values are spelled.
    spelling: Spelling<'a>,
    dialect: &'a Dialect,
    /// The text that means "as before".
    unchanged: Option<&'a str>,
    is_payload: bool,
    hash_keys: Option<HashKeys>,
    pub watched: WatchedColumn,
    /// For each [`Respelling`], whether some value has had it.
    pub was_respelled: [AtomicBool; Respelling::ALL.len()],
    /// Some cell has differed from its canonical text, which a text column would have kept.
    pub has_lost_spelling: AtomicBool,
    /// One value that was decoded from base64 by the column's declared scale.
    pub decoded_example: OnceLock<String>,
    /// Its file is parted by tabs, as a database's dump is.
    may_be_a_dump: bool,
    /// No setting gives its cells another meaning than the usual one.
    has_shortcut: bool,
}

impl<'a> ColumnParser<'a> {
    pub fn new(
        context: &ReadContext<'a>,
        dialect: &'a Dialect,
        located: ColumnCell,
        watched: WatchedColumn,
        header: &Header,
    ) -> Self {
        let column = &context.source.columns[located.column];

        let mut spelling = Spelling {
            convention: None,
            format: column.format.as_deref(),
            zone: context.source.timezone.as_ref(),
            fold: context.source.ambiguous_time,
        };

        if column.ty.has_date() && spelling.format.is_none() {
            spelling.format = dialect.date_format.as_deref();
        }

        let stream = context.source.stream();
        let unchanged = stream.and_then(|stream| stream.unchanged.as_deref());

        ColumnParser {
            index: located.column,
            column,
            cell: located.cell,
            spelling,
            dialect,
            unchanged,
            is_payload: context.source.is_payload(located.column),
            hash_keys: context.hash_keys,
            watched,
            was_respelled: Default::default(),
            has_lost_spelling: AtomicBool::new(false),
            decoded_example: OnceLock::new(),
            may_be_a_dump: header.setting.delimiter == Some(b'\t'),
            has_shortcut: dialect.null_values.is_empty()
                && column.null_values.is_empty()
                && spelling.format.is_none()
                && unchanged.is_none(),
        }
    }

    /// The shortcut for a cell of ASCII with no NUL. It sets the column if the cell is in the
    /// commonest spelling of its type, and returns whether it did.
    #[inline]
    pub fn parse_usual(
        &self,
        kind: CellKind,
        text: &str,
        conventions: RowConventions,
        row: &mut Row,
    ) -> bool {
        let ty = self.column.ty;
        let is_usual_kind = match kind {
            CellKind::Written | CellKind::Text | CellKind::JsonString => true,
            // A number that becomes a text key loses its scale.
            CellKind::Value => ty != Type::Text,
            _ => false,
        };
        if !is_usual_kind
            || !self.has_shortcut
            || self.is_shortened_key(text)
            || text == POSTGRES_NULL
        {
            return false;
        }

        let has_decimal_point =
            || kind == CellKind::Value || conventions.has_decimal_point(self.watched, text);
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
        conventions: RowConventions,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        let ty = self.column.ty;

        match kind {
            CellKind::Null | CellKind::Absent | CellKind::UnknownKey => Ok(()),
            CellKind::Wrapped if self.is_verbatim_text() => {
                self.keep_exact(&format!("=\"{text}\""), row)
            }
            CellKind::Wrapped => {
                self.note_respelled(Respelling::Wrapping);
                self.parse(CellKind::Written, text, conventions, row)
            }
            CellKind::DebeziumDecimal => self.parse_debezium_decimal(text, conventions, row),
            CellKind::Broken => Err(text.to_owned().into()),
            CellKind::SpreadsheetError if self.means_null(text) => Ok(()),
            CellKind::SpreadsheetError => Err(
                "is an error of the spreadsheet; correct the cell, or list it under `null_values`"
                    .into(),
            ),
            CellKind::Written
                if text == POSTGRES_NULL
                    && self.may_be_a_dump
                    && !self.column.verbatim
                    && !self.means_null(text) =>
            {
                Err(LIKE_POSTGRES_NULL.into())
            }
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

    /// Notes whether a cell's text differs from the canonical value that the row now has for it.
    #[inline]
    pub fn watch_spelling(&self, text: &str, row: &Row) {
        if self.column.ty != Type::Text
            && !self.has_lost_spelling.load(Relaxed)
            && row
                .get(self.index)
                .is_some_and(|value| value != text && value != trim(text) && value != UNCHANGED)
        {
            self.has_lost_spelling.store(true, Relaxed);
        }
    }

    /// A cell as a number of any size, whatever the column's type.
    pub fn total(
        &self,
        kind: CellKind,
        text: &str,
        conventions: RowConventions,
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

        let text = &*self.without_currency(text, conventions);
        let mut spelling = Spelling::default();
        if kind.is_text() && self.column.ty.is_number() {
            spelling.convention = conventions.for_value(self.watched, text);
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
        self.column.means_null(self.dialect, text)
    }

    #[inline]
    fn is_shortened_key(&self, text: &str) -> bool {
        let column = self.column;

        column.is_key && !column.verbatim && is_shortened_key(column.ty, text)
    }

    fn without_currency<'t>(&self, text: &'t str, conventions: RowConventions) -> Cow<'t, str> {
        if self.column.ty.is_number()
            && let Some((amount, currency)) = split_currency(text)
        {
            conventions.note_currency(self.watched, currency);
            return amount.into();
        }

        text.into()
    }

    fn note_respelled(&self, respelling: Respelling) {
        let flag = &self.was_respelled[respelling as usize];
        if !flag.load(Relaxed) {
            flag.store(true, Relaxed);
        }
    }

    fn parse_debezium_decimal(
        &self,
        text: &str,
        conventions: RowConventions,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        let convention = conventions.by_clue(self.watched, decimal_clue(text), text);
        if convention != Some(Convention::Base64) {
            // If nothing settles the value, its whole file is refused.
            return self.parse_value(text, self.spelling, row);
        }

        let Type::Numeric(Some((_, scale))) = self.column.ty else {
            return Err(Invalid::from(
                "is a decimal whose scale the event does not say; declare the column with the scale \
                 that it has in the source, as in numeric(12,2)",
            ));
        };
        let number = decode_decimal(text, scale.into())?;
        if number != "0" {
            self.decoded_example
                .get_or_init(|| format!("{} is read as {number}", quoted(text)));
        }
        self.parse_value(&number, self.spelling, row)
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
        conventions: RowConventions,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        if text.is_empty() || self.means_null(text) {
            return Ok(());
        }

        let text = &*self.without_currency(text, conventions);
        let spelling = Spelling {
            convention: conventions.for_value(self.watched, text),
            ..self.spelling
        };

        match (self.set(text, spelling, row), spelling.format) {
            (Err(why), Some(format)) => self
                .set_without_format(text, spelling, format, row)
                .ok_or(why),
            (outcome, _) => outcome,
        }
    }

    /// For a text that does not fit the column's format. It is taken if it explains itself, as an ISO
    /// date does.
    #[cold]
    fn set_without_format(
        &self,
        text: &str,
        spelling: Spelling,
        format: &str,
        row: &mut Row,
    ) -> Option<()> {
        // A text that fits the format with day and month swapped is refused, unless it has given a
        // clue. With no clue, nothing would show that the column's other dates are read the wrong way round.
        let swapped = with_day_and_month_swapped(format);
        let by_swapped = Spelling {
            format: Some(&swapped),
            ..spelling
        };
        let fits_swapped = || {
            self.column
                .parse(text, by_swapped, &mut String::new())
                .is_ok()
        };
        if spelling.convention.is_none() && fits_swapped() {
            return None;
        }

        let without_format = Spelling {
            format: None,
            ..spelling
        };
        self.set(text, without_format, row).ok()
    }

    /// For a value that has a type in its file, and so comes in a machine's spelling.
    fn parse_value(
        &self,
        text: &str,
        mut spelling: Spelling,
        row: &mut Row,
    ) -> Result<(), Invalid> {
        if self.column.is_key
            && self.column.ty == Type::Text
            && let Some(digits) = plain_whole_number(text)
        {
            self.note_respelled(Respelling::Scale);
            return self.set(&digits, spelling, row);
        }

        spelling.convention = None;

        // A real date needs no format. A number such as 31012024 may.
        if !is_count(text) {
            spelling.format = None;
        }

        self.set(text, spelling, row)
    }

    fn set(&self, text: &str, spelling: Spelling, row: &mut Row) -> Result<(), Invalid> {
        let ty = self.column.ty;

        if self.is_shortened_key(text) {
            return Err(SHORTENED_KEY.into());
        }
        if ty != Type::Text || !self.column.is_key {
            let text = if self.column.is_key {
                trim_key(text)
            } else {
                text
            };
            return row.write(self.index, |out| self.column.parse(text, spelling, out));
        }

        match key_part(self.column, self.hash_keys, text) {
            Some(part) => row.write(self.index, |out| ty.parse(&part, spelling, out)),
            None => Ok(()),
        }
    }
}

fn bytes_as_text(hex_text: &str) -> Result<String, Invalid> {
    const NOT_TEXT: &str = "is bytes and no text; declare the column as bytea";

    let bytes = hex::decode(hex_text.trim_start_matches("\\x")).map_err(|_| NOT_TEXT)?;
    String::from_utf8(bytes).map_err(|_| NOT_TEXT.into())
}
