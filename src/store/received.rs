//! A row of a query's result, read from left to right into typed values.

use serde::de::DeserializeOwned;
use tokio_postgres::types::{FromSql, Type as Wire};

use super::wire::type_of;
use crate::error::{Error, Result};
use crate::hash::{HashKey, Hashdiff};
use crate::index::CellIndex;
use crate::ledger::LoadId;
use crate::value::{self, Ldts, Row};

/// A row as the server sent it. Each reading method moves on to the next column.
pub struct Received {
    row: tokio_postgres::Row,
    next_column: usize,
}

/// A value that is read from one column, or a struct that is read from several.
pub trait Decode: Sized {
    fn decode(row: &mut Received) -> Result<Self>;
}

impl Received {
    pub fn new(row: tokio_postgres::Row) -> Self {
        Received {
            row,
            next_column: 0,
        }
    }

    pub fn width(&self) -> usize {
        self.row.len()
    }

    /// The next value. NULL is an error, unless `T` is an `Option`.
    #[inline]
    pub fn take<T: Decode>(&mut self) -> Result<T> {
        T::decode(self)
    }

    /// The next value in its binary form, with no copy.
    #[inline]
    pub fn bytes(&mut self) -> Result<&[u8]> {
        let column = self.advance();

        self.raw(column)
            .ok_or_else(|| self.unexpected(column, "is NULL"))
    }

    /// All further values in their binary forms, with no copy.
    #[inline]
    pub fn rest(&self) -> impl Iterator<Item = Option<&[u8]>> {
        (self.next_column..self.width()).map(|column| self.raw(column))
    }

    /// The next value of a text column, with no copy.
    #[inline]
    pub fn text(&mut self) -> Result<&str> {
        let column = self.advance();
        let text = self.raw(column).map(std::str::from_utf8);

        match text {
            Some(Ok(text)) => Ok(text),
            Some(Err(_)) | None => Err(self.unexpected(column, "is no text")),
        }
    }

    /// Sets a cell to the canonical text of the next value, whatever its type. NULL sets nothing.
    #[inline]
    pub fn value_into(&mut self, row: &mut Row, cell: impl CellIndex) -> Result<()> {
        let column = self.advance();
        let Some(bytes) = self.raw(column) else {
            return Ok(());
        };

        let ty = type_of(self.row.columns()[column].type_());
        row.write(cell, |out| value::decode(ty, bytes, out))
            .map_err(|why| self.unexpected(column, &why))
    }

    /// The canonical text of the next `count` values.
    pub fn values(&mut self, count: usize) -> Result<Row> {
        let mut row = Row::default();
        self.values_into(count, &mut row)?;
        Ok(row)
    }

    /// As [`Received::values`], into a buffer that serves row after row.
    #[inline]
    pub fn values_into(&mut self, count: usize, row: &mut Row) -> Result<()> {
        row.reset(count);

        for cell in 0..count {
            self.value_into(row, cell)?;
        }
        Ok(())
    }

    #[inline]
    pub fn take_json<T: DeserializeOwned>(&mut self) -> Result<T> {
        self.parse("the JSON that it should be", |bytes| {
            serde_json::from_slice(bytes).ok()
        })
    }

    fn advance(&mut self) -> usize {
        self.next_column += 1;
        self.next_column - 1
    }

    #[inline]
    fn raw(&self, column: usize) -> Option<&[u8]> {
        let value = self.row.try_get::<_, Option<Binary>>(column).ok()??;

        Some(value.0)
    }

    /// Reads the next value by `parse`, which returns `None` for bytes that are not `what`.
    #[inline]
    fn parse<T>(&mut self, what: &str, parse: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        let column = self.advance();

        self.raw(column)
            .and_then(parse)
            .ok_or_else(|| self.unexpected(column, &format!("is not {what}")))
    }

    #[cold]
    fn unexpected(&self, column: usize, why: &str) -> Error {
        let name = self
            .row
            .columns()
            .get(column)
            .map_or("?", |described| described.name());

        Error::damaged(format!(
            "column `{name}` holds a value that rawvault cannot have written: it {why}"
        ))
    }
}

impl<T: Decode> Decode for Option<T> {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        if row.raw(row.next_column).is_none() {
            row.advance();
            return Ok(None);
        }

        row.take().map(Some)
    }
}

/// An integer of any size.
#[inline]
fn integer(bytes: &[u8]) -> Option<i64> {
    match bytes.len() {
        2 => Some(i16::from_be_bytes(bytes.try_into().ok()?).into()),
        4 => Some(i32::from_be_bytes(bytes.try_into().ok()?).into()),
        _ => Some(i64::from_be_bytes(bytes.try_into().ok()?)),
    }
}

impl Decode for i64 {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("an integer", integer)
    }
}

impl Decode for i32 {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("an integer", |bytes| integer(bytes)?.try_into().ok())
    }
}

impl Decode for u64 {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("a count", |bytes| integer(bytes)?.try_into().ok())
    }
}

impl Decode for bool {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("a boolean", |bytes| match bytes {
            [byte] => Some(*byte != 0),
            _ => None,
        })
    }
}

impl Decode for String {
    fn decode(row: &mut Received) -> Result<Self> {
        row.text().map(String::from)
    }
}

impl Decode for Ldts {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("an instant", integer).map(Ldts)
    }
}

impl Decode for LoadId {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.take().map(LoadId)
    }
}

/// The column must be `bytea`: see `relation::as_bytes`.
impl Decode for HashKey {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("a hash key", HashKey::from_bytes)
    }
}

impl Decode for Hashdiff {
    #[inline]
    fn decode(row: &mut Received) -> Result<Self> {
        row.parse("a hashdiff", |bytes| {
            HashKey::from_bytes(bytes).map(|hash| Hashdiff(hash.0))
        })
    }
}

/// A value of any type, undecoded.
struct Binary<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Binary<'a> {
    fn from_sql(_: &Wire, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Binary(raw))
    }

    fn accepts(_: &Wire) -> bool {
        true
    }
}
