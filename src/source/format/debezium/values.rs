//! From the ways in which Debezium encodes values to cells.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use md5::{Digest, Md5};
use num_bigint::BigInt;
use serde::Deserialize;

use super::envelope::Schema;
use crate::model::Column;
use crate::source::format::json::LONE_SURROGATE;
use crate::source::format::raw_row::CellKind;
use crate::value::time::{DAY, EpochUnit, is_count, write_duration};
use crate::value::{Clue, Convention, Invalid, Spelling, Type};

/// How PostgreSQL's connector writes `infinity` and `-infinity`: in microseconds, milliseconds and
/// nanoseconds, and as a timestamp's and a date's text. Its class `PostgresValueConverter` has them.
const INFINITIES: [[&str; 2]; 5] = [
    ["9223372036825200000", "-9223372036832400000"],
    ["9223372036825200", "-9223372036832400"],
    ["9223372036854775807", "-9223372036854775808"],
    ["+294247-01-10T04:00:25.2Z", "-290308-12-21T19:59:27.6Z"],
    ["-5877611-06-21Z", "-5877611-06-22Z"],
];
/// The same for a date, in days. As milliseconds, these are real times.
const INFINITE_DAYS: [&str; 2] = ["-2147472692", "-2147472691"];

/// No exact number has more bytes than this.
const LONGEST_DECIMAL: usize = 1 << 16;

pub type Cell = (CellKind, String);

/// The JSON that stands for a value which an update has left alone, in each type that can be large.
pub struct Placeholders {
    text: String,
    spellings: Vec<serde_json::Value>,
}

/// A `numeric` whose scale is not fixed.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ScaledDecimal {
    scale: i32,
    value: String,
}

impl Placeholders {
    pub fn new(text: &str) -> Placeholders {
        let uuid = uuid::Builder::from_md5_bytes(Md5::digest(text).into()).into_uuid();
        let hstore = serde_json::json!({ text: text });

        let mut spellings = vec![
            hstore.to_string().into(),
            hstore,
            vec![uuid.to_string()].into(),
            text.as_bytes().into(),
        ];
        // These are a text and bytes in each `binary.handling.mode`, alone and in an array.
        for value in [text.into(), BASE64.encode(text), hex::encode(text)] {
            spellings.push(vec![value.clone()].into());
            spellings.push(value.into());
        }
        Placeholders {
            text: text.into(),
            spellings,
        }
    }

    fn includes(&self, json: &str) -> bool {
        // Only a value of about the placeholder's length is worth parsing.
        let may_be_one = (self.text.len()..self.text.len() * 8 + 64).contains(&json.len());

        may_be_one && serde_json::from_str(json).is_ok_and(|value| self.spellings.contains(&value))
    }
}

/// The cell for a column's value. `schema` is the column's, if the event has any.
pub fn decode(
    json: &str,
    column: &Column,
    schema: Option<&Schema>,
    unchanged: &Placeholders,
) -> Cell {
    if json == "null" {
        return (CellKind::Null, String::new());
    }
    if unchanged.includes(json) {
        return (CellKind::Text, unchanged.text.clone());
    }

    if column.ty.has_date()
        && let Some(infinity) = infinity(json.trim_matches('"'), column, schema)
    {
        return (CellKind::Value, infinity.into());
    }

    let cell = if json.starts_with('"') {
        match serde_json::from_str(json) {
            Ok(text) => string(text, column, schema),
            Err(_) => Err(LONE_SURROGATE.into()),
        }
    } else if is_count(json) {
        number(json, column, schema)
    } else if column.ty != Type::Jsonb
        && let Ok(ScaledDecimal { scale, value }) = serde_json::from_str(json)
    {
        decimal(&value, scale)
    } else {
        Ok((CellKind::Value, json.into()))
    };

    cell.unwrap_or_else(|why| (CellKind::Broken, why.into()))
}

fn infinity(text: &str, column: &Column, schema: Option<&Schema>) -> Option<&'static str> {
    let counts_days = match schema.and_then(time_format) {
        Some((ty, _)) => ty == Type::Date,
        None => column.ty == Type::Date,
    };
    let mut spellings = INFINITIES
        .iter()
        .chain(counts_days.then_some(&INFINITE_DAYS));
    let [positive, _] = spellings.find(|pair| pair.contains(&text))?;
    Some(if text == *positive {
        "infinity"
    } else {
        "-infinity"
    })
}

fn string(mut text: String, column: &Column, schema: Option<&Schema>) -> Result<Cell, Invalid> {
    // Under `time.precision.mode=isostring`, dates and local times end in a Z that means nothing.
    let is_local = match schema {
        Some(schema) => schema.name.starts_with("io.debezium.time.Iso") && column.ty != Type::Text,
        None => matches!(column.ty, Type::Date | Type::Time | Type::Timestamp),
    };
    if is_local && text.ends_with('Z') {
        text.pop();
    }

    match schema {
        Some(schema) if schema.literal_type != "bytes" => Ok((CellKind::Text, text)),
        Some(schema) => match schema.parameters.get("scale") {
            Some(scale) => decimal(&text, scale.parse().map_err(|_| "has no usable scale")?),
            None if schema.name.is_empty() || column.ty == Type::Bytea => bytes(&text),
            None => Err(format!("is of the type {}; declare it as bytea", schema.name).into()),
        },
        None => match column.ty {
            Type::Bytea => bytes(&text),
            Type::Numeric(_) => Ok((CellKind::DebeziumDecimal, text)),
            _ => Ok((CellKind::Text, text)),
        },
    }
}

fn bytes(base64: &str) -> Result<Cell, Invalid> {
    Ok((
        CellKind::Bytes,
        format!("\\x{}", hex::encode(from_base64(base64)?)),
    ))
}

fn from_base64(text: &str) -> Result<Vec<u8>, Invalid> {
    BASE64
        .decode(text)
        .map_err(|_| "is not base64; leave the connector's `binary.handling.mode` at bytes".into())
}

/// A decimal is base64 by default, and digits under `decimal.handling.mode=string`. `1000` is both.
pub fn decimal_clue(text: &str) -> Clue {
    let is_base64 = BASE64.decode(text).is_ok();
    // The connector writes a number with no plus sign and no exponent.
    let is_digits = is_count(text) && !text.starts_with(['+', '0']) || text == "Infinity";
    match (is_base64, is_digits) {
        (true, true) => Clue::Ambiguous,
        (true, false) => Clue::Shows(Convention::Base64),
        (false, _) => Clue::Shows(Convention::DecimalPoint),
    }
}

fn decimal(base64: &str, scale: i32) -> Result<Cell, Invalid> {
    Ok((CellKind::Value, decode_decimal(base64, scale)?))
}

/// The bytes are the digits as one big-endian integer, in two's complement.
pub fn decode_decimal(base64: &str, scale: i32) -> Result<String, Invalid> {
    let bytes = from_base64(base64)?;
    if bytes.is_empty() || bytes.len() > LONGEST_DECIMAL {
        return Err("is not a decimal as Debezium writes them".into());
    }

    let unscaled = BigInt::from_signed_bytes_be(&bytes);
    let number = format!("{unscaled}e{}", -i64::from(scale));
    Type::Numeric(None).canonical(&number)
}

fn number(count: &str, column: &Column, schema: Option<&Schema>) -> Result<Cell, Invalid> {
    let is_temporal = column.ty.has_date() || column.ty == Type::Time;

    let (ty, format) = match schema.and_then(time_format) {
        Some(known) if !column.ty.is_number() => known,
        _ if !is_temporal || column.format.is_some() => return Ok((CellKind::Value, count.into())),
        None if column.ty == Type::Date && schema.is_none() => (Type::Date, "epoch_days"),
        _ => {
            return Err(format!(
                "is the number {count}, in a unit that the event does not say; give the column \
                 `format: epoch_us`, or `epoch_ms` if the source's precision is 3 or less and it is no TIME \
                 of MySQL"
            )
            .into());
        }
    };

    // MySQL's TIME may be a duration, which only a text column holds.
    if (ty, format) == (Type::Time, "epoch_us")
        && let Ok(micros) = count.parse()
        && !(0..=DAY).contains(&micros)
    {
        return Ok((CellKind::Value, write_duration(micros)));
    }

    let spelling = Spelling {
        format: Some(format),
        ..Spelling::default()
    };
    let mut written = String::new();
    ty.parse(count, spelling, &mut written)?;

    // The column's format says that its times are in UTC, as it would for an event with no schema.
    let has_epoch_format = column
        .format
        .as_deref()
        .and_then(EpochUnit::of_format)
        .is_some();
    if has_epoch_format && column.ty == Type::Timestamptz {
        return Ok((CellKind::UtcTimestamp, written));
    }
    Ok((CellKind::Value, written))
}

/// The type and unit of a time that is written as a number.
fn time_format(schema: &Schema) -> Option<(Type, &'static str)> {
    let (_, name) = schema.name.rsplit_once('.')?;

    Some(match name {
        "Date" => (Type::Date, "epoch_days"),
        "Time" => (Type::Time, "epoch_ms"),
        "MicroTime" => (Type::Time, "epoch_us"),
        "NanoTime" => (Type::Time, "epoch_ns"),
        "Timestamp" => (Type::Timestamp, "epoch_ms"),
        "MicroTimestamp" => (Type::Timestamp, "epoch_us"),
        "NanoTimestamp" => (Type::Timestamp, "epoch_ns"),
        _ => return None,
    })
}
