//! MySQL's values as text: <https://dev.mysql.com/doc/refman/8.0/en/data-types.html>

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};
use mysql_async::consts::ColumnType as Wire;
use mysql_async::{Column, Value};

use super::zone::{SessionZone, offset_text, usual_offset};
use crate::answer::Heading;
use crate::error::{Error, Result};
use crate::source::server::contract::{Argument, Extract};
use crate::value::time::{SECOND, UTC, write_duration};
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

pub fn is_timestamp(column: &Column) -> bool {
    column.column_type() == Wire::MYSQL_TYPE_TIMESTAMP
}

/// If the clocks have gone forward since the query's earliest instant, a later one takes its own offset.
/// So two increments may overlap, but leave no gap in a DATETIME or a TIMESTAMP.
pub fn parameter(argument: &Argument, session: SessionZone, extract: &Extract) -> Value {
    let instant = match argument {
        Argument::Text(text) => return text.into(),
        Argument::Instant(Ldts::GHOST) => return EARLIEST.into(),
        Argument::Instant(instant) => *instant,
    };

    let by_usual_offset = Ldts(instant.0 + i64::from(usual_offset(extract).seconds()) * SECOND);
    let local = match (session, extract.zone) {
        (SessionZone::Named(_, zone), _) => instant.local(zone),
        (SessionZone::Fixed(_), Some(zone)) => instant.local(zone).max(by_usual_offset),
        (SessionZone::Fixed(_), None) => by_usual_offset,
    };
    local.as_type(Type::Timestamp).replace('T', " ").into()
}

/// For each cell and local time in an hour that comes twice, the offsets that its rows have, in order.
pub type RepeatedHours = HashMap<(usize, DateTime), VecDeque<Offset>>;

/// Writes the values of one result.
pub struct CellWriter<'a> {
    pub session: SessionZone<'a>,
    source_zone: Option<&'a TimeZone>,
    /// A session with a fixed offset fills this, and one with a named zone empties it.
    pub repeated_hours: Option<RepeatedHours>,
}

impl<'a> CellWriter<'a> {
    pub fn new(session: SessionZone<'a>, source_zone: Option<&'a TimeZone>) -> Self {
        CellWriter {
            session,
            source_zone,
            repeated_hours: None,
        }
    }

    pub fn write(
        &mut self,
        row: &mut Row,
        cell: usize,
        column: &Column,
        value: &Value,
    ) -> Result<()> {
        if *value == Value::NULL {
            return Ok(());
        }

        let written = match self.local_time(cell, column, value) {
            Some((time, offset)) => row.write(cell, |out| {
                write!(out, "{} {}", time.date(), time.time().strftime("%H:%M:%S"))?;
                write_fraction(time.subsec_nanosecond().cast_unsigned() / 1000, out)?;
                out.write_str(&offset.map_or_else(String::new, offset_text))
            }),
            None => row.write(cell, |out| write_value(column, value, out)),
        };
        written.map_err(|_| {
            Error::unreadable(format!(
                "`{}` has a text that is not UTF-8; select it as binary, or correct it",
                column.name_str()
            ))
        })
    }

    /// A TIMESTAMP as the source's clocks show it, with their offset if that is known.
    fn local_time(
        &mut self,
        cell: usize,
        column: &Column,
        value: &Value,
    ) -> Option<(DateTime, Option<Offset>)> {
        let Value::Date(year, month, day, hour, minute, second, micros) = *value else {
            return None;
        };
        if !is_timestamp(column) {
            return None;
        }
        let date = Date::new(year.cast_signed(), month.cast_signed(), day.cast_signed()).ok()?;
        let nanos = micros.cast_signed() * 1000;
        let time = Time::new(
            hour.cast_signed(),
            minute.cast_signed(),
            second.cast_signed(),
            nanos,
        )
        .ok()?;
        let in_session = DateTime::from_parts(date, time);

        let zone = self.source_zone.unwrap_or(&UTC);
        match self.session {
            SessionZone::Fixed(session_offset) => {
                let instant = session_offset.to_timestamp(in_session).ok()?;
                let offset = zone.to_offset(instant);
                let local = offset.to_datetime(instant);
                if let Some(repeated_hours) = &mut self.repeated_hours
                    && zone.to_ambiguous_timestamp(local).is_ambiguous()
                {
                    repeated_hours
                        .entry((cell, local))
                        .or_default()
                        .push_back(offset);
                }
                Some((local, Some(offset)))
            }
            SessionZone::Named(..) => {
                let offset = match zone.to_ambiguous_timestamp(in_session).offset() {
                    AmbiguousOffset::Unambiguous { offset } => Some(offset),
                    _ => self
                        .repeated_hours
                        .as_mut()
                        .and_then(|hours| hours.get_mut(&(cell, in_session))?.pop_front()),
                };
                Some((in_session, offset))
            }
        }
    }
}

fn write_value(column: &Column, value: &Value, out: &mut String) -> std::fmt::Result {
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
            if column.column_type() == Wire::MYSQL_TYPE_DATE {
                return Ok(());
            }
            write!(out, " {hour:02}:{minute:02}:{second:02}")?;
            write_fraction(micros, out)
        }
        // A TIME may also be a duration, which only a text column holds.
        Value::Time(is_negative, days, hours, minutes, seconds, micros) => {
            let minutes = (i64::from(days) * 24 + i64::from(hours)) * 60 + i64::from(minutes);
            let micros = (minutes * 60 + i64::from(seconds)) * SECOND + i64::from(micros);
            out.write_str(&write_duration(if is_negative { -micros } else { micros }))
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
