//! What Parquet's integers and bytes stand for:
//! <https://github.com/apache/parquet-format/blob/master/LogicalTypes.md>
//!
//! Old writers give a column only a "converted type". The crate also derives one from each logical
//! type that has its like.

use std::borrow::Cow;
use std::fmt::NumBuffer;

use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical};
use parquet::data_type::Int96;
use parquet::schema::types::ColumnDescriptor;

use crate::source::format::raw_row::CellKind;
use crate::value::Type;
use crate::value::time::{self, DAY, UNIX_DAYS};

pub const NANOS_PER_MICRO: i128 = 1000;
pub const NANOS_PER_MILLI: i128 = 1000 * NANOS_PER_MICRO;
pub const NANOS_PER_DAY: i128 = DAY as i128 * NANOS_PER_MICRO;
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

pub struct Cell<'a> {
    pub kind: CellKind,
    pub text: Cow<'a, str>,
}

impl<'a> Cell<'a> {
    fn new(kind: CellKind, text: impl Into<Cow<'a, str>>) -> Self {
        Cell {
            kind,
            text: text.into(),
        }
    }

    pub fn value(value: impl ToString) -> Self {
        Cell::new(CellKind::Value, value.to_string())
    }

    pub fn broken(why: impl Into<Cow<'a, str>>) -> Self {
        Cell::new(CellKind::Broken, why)
    }
}

pub fn from_int32(column: &ColumnDescriptor, number: i32) -> Cell<'static> {
    if is_unsigned(column) {
        from_integer(column, number.cast_unsigned().into())
    } else {
        from_integer(column, number.into())
    }
}

pub fn from_int64(column: &ColumnDescriptor, number: i64) -> Cell<'static> {
    if is_unsigned(column) {
        from_integer(column, number.cast_unsigned().into())
    } else {
        from_integer(column, number.into())
    }
}

fn is_unsigned(column: &ColumnDescriptor) -> bool {
    use ConvertedType::{UINT_8, UINT_16, UINT_32, UINT_64};

    matches!(
        column.converted_type(),
        UINT_8 | UINT_16 | UINT_32 | UINT_64
    )
}

fn from_integer(column: &ColumnDescriptor, number: i128) -> Cell<'static> {
    match column.logical_type_ref() {
        Some(LogicalType::Timestamp(timestamp)) => {
            let ty = if timestamp.is_adjusted_to_u_t_c {
                Type::Timestamptz
            } else {
                Type::Timestamp
            };
            return moment(ty, number * nanos_per(&timestamp.unit));
        }
        Some(LogicalType::Time(time)) => return moment(Type::Time, number * nanos_per(&time.unit)),
        _ => {}
    }

    match column.converted_type() {
        ConvertedType::TIMESTAMP_MILLIS => moment(Type::Timestamptz, number * NANOS_PER_MILLI),
        ConvertedType::TIMESTAMP_MICROS => moment(Type::Timestamptz, number * NANOS_PER_MICRO),
        ConvertedType::TIME_MILLIS => moment(Type::Time, number * NANOS_PER_MILLI),
        ConvertedType::TIME_MICROS => moment(Type::Time, number * NANOS_PER_MICRO),
        ConvertedType::DATE => moment(Type::Date, number * NANOS_PER_DAY),
        ConvertedType::DECIMAL => decimal(column, number.format_into(&mut NumBuffer::new())),
        _ => Cell::new(CellKind::Value, number.to_string()),
    }
}

fn nanos_per(unit: &TimeUnit) -> i128 {
    match unit {
        TimeUnit::MILLIS => NANOS_PER_MILLI,
        TimeUnit::MICROS => NANOS_PER_MICRO,
        TimeUnit::NANOS => 1,
    }
}

/// The timestamp of Spark and Hive: nanoseconds from midnight, then a Julian day, in UTC.
pub fn from_int96(timestamp: Int96) -> Cell<'static> {
    let words = timestamp.data();
    let nanos_of_day = i128::from(words[1]) << 32 | i128::from(words[0]);
    let days = i128::from(words[2]) - JULIAN_DAY_OF_1970;

    // Other writers put times with no zone into this type, so a `timestamp` column may take it too.
    let mut cell = moment(Type::Timestamp, days * NANOS_PER_DAY + nanos_of_day);
    if cell.kind == CellKind::Value {
        cell.kind = CellKind::UtcTimestamp;
    }

    cell
}

/// From nanoseconds since 1970, or for a time of day since midnight.
pub fn moment(ty: Type, nanos: i128) -> Cell<'static> {
    let mut micros = nanos.div_euclid(NANOS_PER_MICRO);
    if ty != Type::Time {
        micros -= i128::from(UNIX_DAYS * DAY);
    }

    // What an i64 cannot hold is out of range, and stays so when it is clamped.
    let micros = micros.clamp(i64::MIN.into(), i64::MAX.into()) as i64;

    let mut text = String::new();
    match time::write(ty, micros, &mut text) {
        Ok(()) if nanos % NANOS_PER_MICRO == 0 => Cell::new(CellKind::Value, text),
        Ok(()) => Cell::value(with_nanoseconds(&text, nanos)),
        Err(why) => Cell::broken(why),
    }
}

/// Adds the nanoseconds to a time's text. The column's `round` decides whether they may be cut.
fn with_nanoseconds(time: &str, nanos: i128) -> String {
    let zone = if time.ends_with('Z') { "Z" } else { "" };
    let time = time.trim_end_matches('Z');
    let (seconds, _) = time.split_once('.').unwrap_or((time, ""));

    format!(
        "{seconds}.{:09}{zone}",
        nanos.rem_euclid(1000 * NANOS_PER_MILLI)
    )
}

fn decimal(column: &ColumnDescriptor, unscaled: &str) -> Cell<'static> {
    Cell::new(CellKind::Value, with_scale(unscaled, column.type_scale()))
}

/// Puts the decimal point into an integer, as far from its end as the scale says.
pub fn with_scale(unscaled: &str, scale: i32) -> String {
    let scale = scale.clamp(0, i16::MAX.into()) as usize;
    if scale == 0 {
        return unscaled.into();
    }

    let (sign, digits) = match unscaled.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => ("", unscaled),
    };
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    let whole = if whole.is_empty() { "0" } else { whole };

    [
        sign,
        whole,
        ".",
        &"0".repeat(scale - fraction.len()),
        fraction,
    ]
    .concat()
}

pub fn from_bytes<'a>(column: &ColumnDescriptor, bytes: &'a [u8]) -> Cell<'a> {
    match (column.logical_type_ref(), column.converted_type()) {
        (_, ConvertedType::DECIMAL) => {
            decimal(column, &BigInt::from_signed_bytes_be(bytes).to_string())
        }
        (Some(LogicalType::Uuid), _) => match uuid::Uuid::from_slice(bytes) {
            Ok(uuid) => Cell::value(uuid),
            Err(_) => Cell::value(hex::encode(bytes)),
        },
        (Some(LogicalType::Float16), _) if bytes.len() == 2 => {
            Cell::value(f64::from(half::f16::from_le_bytes([bytes[0], bytes[1]])))
        }
        (_, ConvertedType::UTF8 | ConvertedType::ENUM) => from_utf8(CellKind::Text, bytes),
        (_, ConvertedType::JSON) => from_utf8(CellKind::Value, bytes),
        (None, ConvertedType::NONE) => {
            Cell::new(CellKind::Bytes, format!("\\x{}", hex::encode(bytes)))
        }
        _ => Cell::broken("is of a Parquet type that no column type holds; deliver it as text"),
    }
}

/// The column type that holds all values of a flat column.
pub fn column_type(column: &ColumnDescriptor) -> Type {
    use ConvertedType as Converted;

    match (
        column.logical_type_ref(),
        column.converted_type(),
        column.physical_type(),
    ) {
        (Some(LogicalType::Timestamp(timestamp)), ..) if !timestamp.is_adjusted_to_u_t_c => {
            Type::Timestamp
        }
        (Some(LogicalType::Timestamp(_)), ..)
        | (_, Converted::TIMESTAMP_MILLIS | Converted::TIMESTAMP_MICROS, _)
        | (.., Physical::INT96) => Type::Timestamptz,
        (Some(LogicalType::Time(_)), ..)
        | (_, Converted::TIME_MILLIS | Converted::TIME_MICROS, _) => Type::Time,
        (Some(LogicalType::Uuid), ..) => Type::Uuid,
        (Some(LogicalType::Float16), ..) | (.., Physical::FLOAT | Physical::DOUBLE) => Type::Double,
        (_, Converted::DATE, _) => Type::Date,
        (_, Converted::DECIMAL, _) => {
            let exact = format!(
                "numeric({},{})",
                column.type_precision(),
                column.type_scale()
            );
            exact.parse().unwrap_or(Type::Numeric(None))
        }
        (_, Converted::UINT_64, _) => Type::Numeric(None),
        (_, Converted::UINT_32, _) | (.., Physical::INT64) => Type::Bigint,
        (_, Converted::JSON, _) => Type::Jsonb,
        (_, Converted::UTF8 | Converted::ENUM, _) => Type::Text,
        (.., Physical::INT32) => Type::Integer,
        (.., Physical::BOOLEAN) => Type::Boolean,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Type::Bytea,
    }
}

fn from_utf8(kind: CellKind, bytes: &[u8]) -> Cell<'_> {
    match std::str::from_utf8(bytes) {
        Ok(text) => Cell::new(kind, text),
        Err(_) => Cell::broken("is not UTF-8; correct it at the source"),
    }
}
