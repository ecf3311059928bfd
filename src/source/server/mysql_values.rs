//! MySQL's values as text: <https://dev.mysql.com/doc/refman/8.0/en/data-types.html>

use std::fmt::Write;

use jiff::tz::{Offset, TimeZone};
use mysql_async::consts::ColumnType as Wire;
use mysql_async::{Column, Value};

use super::contract::Extract;
use crate::answer::Heading;
use crate::error::{Error, Result};
use crate::store::query::Argument;
use crate::value::time::SECOND;
use crate::value::{Ldts, Row, Type};

/// The character set of bytes that are no text. Numbers and times have it too.
const BINARY: u16 = 63;

/// MySQL lets a date be all zeros. A model can list this under `null_values`.
const ZERO_DATE: &str = "0000-00-00";

/// Where the range of a DATETIME starts.
const EARLIEST: &str = "1000-01-01 00:00:00";

pub fn heading(column: &Column) -> Heading {
    let ty = match column.column_type() {
        // A date is given as text, so that `null_values` applies to it.
        Wire::MYSQL_TYPE_DATE | Wire::MYSQL_TYPE_DATETIME | Wire::MYSQL_TYPE_TIMESTAMP => {
            Type::Text
        }
        _ if column.character_set() != BINARY => Type::Text,
        _ => Type::Numeric(None),
    };

    Heading::new(column.name_str(), ty)
}

/// The offset that a query's session gets. A server may lack the names of zones.
///
/// An instant must meet a DATETIME as local time, so it is the offset of the query's earliest one.
pub fn session_offset(extract: &Extract) -> Offset {
    let instants = extract
        .arguments
        .iter()
        .filter_map(|argument| match argument {
            Argument::Instant(instant) if *instant != Ldts::GHOST => Some(*instant),
            _ => None,
        });
    let Some(zone) = extract.zone else {
        return Offset::UTC;
    };

    match instants.min() {
        Some(instant) => {
            Offset::from_seconds(((instant.local(zone).0 - instant.0) / SECOND) as i32)
                .unwrap_or(Offset::UTC)
        }
        None => zone.to_offset(jiff::Timestamp::now()),
    }
}

/// Such as `+01:00`.
pub fn zone_text(offset: Offset) -> String {
    let sign = if offset.is_negative() { '-' } else { '+' };
    let minutes = offset.seconds().abs() / 60;

    format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
}

/// If the clocks have gone forward since the query's earliest instant, a later one takes its own offset.
/// So two increments may overlap, but leave no gap in a DATETIME or a TIMESTAMP.
pub fn parameter(argument: &Argument, offset: Offset, zone: Option<&TimeZone>) -> Value {
    match argument {
        Argument::Text(text) => text.into(),
        Argument::Instant(Ldts::GHOST) => EARLIEST.into(),
        Argument::Instant(instant) => {
            let in_session = Ldts(instant.0 + i64::from(offset.seconds()) * SECOND);
            let local = zone.map_or(in_session, |zone| instant.local(zone).max(in_session));

            local.as_type(Type::Timestamp).replace('T', " ").into()
        }
    }
}

/// `offset` is the session's, in which the server gives a TIMESTAMP.
pub fn write_cell(
    row: &mut Row,
    cell: usize,
    column: &Column,
    value: &Value,
    offset: Offset,
) -> Result<()> {
    if *value == Value::NULL {
        return Ok(());
    }

    row.write(cell, |out| write_value(column, value, offset, out))
        .map_err(|_| {
            Error::unreadable(format!(
                "`{}` has a text that is not UTF-8; select it as binary, or correct it",
                column.name_str()
            ))
        })
}

fn write_value(
    column: &Column,
    value: &Value,
    offset: Offset,
    out: &mut String,
) -> std::fmt::Result {
    let wire = column.column_type();

    match *value {
        Value::NULL => Ok(()),
        Value::Int(number) => write!(out, "{number}"),
        Value::UInt(number) => write!(out, "{number}"),
        Value::Float(number) => write!(out, "{number}"),
        Value::Double(number) => write!(out, "{number}"),
        Value::Bytes(ref bytes) => write_bytes(column, bytes, out),

        Value::Date(0, 0, 0, ..) => out.write_str(ZERO_DATE),
        Value::Date(year, month, day, hour, minute, second, micros) => {
            write!(out, "{year:04}-{month:02}-{day:02}")?;
            if wire != Wire::MYSQL_TYPE_DATE {
                write!(out, " {hour:02}:{minute:02}:{second:02}")?;
                write_fraction(micros, out)?;
            }
            if wire == Wire::MYSQL_TYPE_TIMESTAMP {
                out.write_str(&zone_text(offset))?;
            }
            Ok(())
        }

        // A TIME may also be a duration, which only a text column holds.
        Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let sign = if is_negative { "-" } else { "" };
            write!(
                out,
                "{sign}{:02}:{minutes:02}:{seconds:02}",
                days * 24 + u32::from(hours)
            )?;
            write_fraction(micros, out)
        }
    }
}

fn write_fraction(micros: u32, out: &mut String) -> std::fmt::Result {
    if micros == 0 {
        Ok(())
    } else {
        write!(out, ".{micros:06}")
    }
}

fn write_bytes(column: &Column, bytes: &[u8], out: &mut String) -> std::fmt::Result {
    let is_text = match column.column_type() {
        Wire::MYSQL_TYPE_BIT => {
            let number = bytes
                .iter()
                .fold(0_u64, |number, &byte| number << 8 | u64::from(byte));
            return write!(out, "{number}");
        }
        Wire::MYSQL_TYPE_NEWDECIMAL | Wire::MYSQL_TYPE_DECIMAL | Wire::MYSQL_TYPE_JSON => true,
        _ => column.character_set() != BINARY,
    };

    if is_text {
        out.write_str(str::from_utf8(bytes).map_err(|_| std::fmt::Error)?)
    } else {
        write!(out, "\\x{}", hex::encode(bytes))
    }
}
