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
use crate::value::time::{EpochUnit, is_count};
use crate::value::{Invalid, Spelling, Type};

/// How PostgreSQL's connector writes the timestamps `infinity` and `-infinity`.
const INFINITY: &str = "9223372036825200000";
const NEGATIVE_INFINITY: &str = "-9223372036832400000";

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

        Placeholders {
            text: text.into(),
            spellings: vec![
                text.into(),
                BASE64.encode(text).into(),
                hstore.to_string().into(),
                hstore,
                vec![text].into(),
                vec![uuid.to_string()].into(),
                text.as_bytes().into(),
            ],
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

fn string(text: String, column: &Column, schema: Option<&Schema>) -> Result<Cell, Invalid> {
    match schema {
        Some(schema) if schema.literal_type != "bytes" => Ok((CellKind::Text, text)),
        Some(schema) => match schema.parameters.get("scale") {
            Some(scale) => decimal(&text, scale.parse().map_err(|_| "has no usable scale")?),
            None if schema.name.is_empty() || column.ty == Type::Bytea => bytes(&text),
            None => Err(format!("is of the type {}; declare it as bytea", schema.name).into()),
        },
        None => match column.ty {
            Type::Bytea => bytes(&text),
            Type::Numeric(size) => decimal_with_no_schema(text, size.map(|(_, scale)| scale)),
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

/// It is base64 by default, and digits under `decimal.handling.mode=string`.
fn decimal_with_no_schema(text: String, scale: Option<u16>) -> Result<Cell, Invalid> {
    if BASE64.decode(&text).is_err() {
        return Ok((CellKind::Value, text));
    }

    match scale {
        // With a scale, digits would have a point, which base64 has not.
        Some(0) | None if is_count(&text) => Err(Invalid::from(
            "may be digits or base64; deliver the events with their schemas",
        )),
        Some(scale) => decimal(&text, scale.into()),
        None => Err(Invalid::from(
            "is a decimal whose scale the event does not say; declare the column with the scale \
             that it has in the source, as in numeric(12,2)",
        )),
    }
}

/// The bytes are the digits as one big-endian integer, in two's complement.
fn decimal(base64: &str, scale: i32) -> Result<Cell, Invalid> {
    let bytes = from_base64(base64)?;
    if bytes.is_empty() || bytes.len() > LONGEST_DECIMAL {
        return Err("is not a decimal as Debezium writes them".into());
    }

    let unscaled = BigInt::from_signed_bytes_be(&bytes);
    let number = format!("{unscaled}e{}", -i64::from(scale));
    Ok((CellKind::Value, Type::Numeric(None).canonical(&number)?))
}

fn number(count: &str, column: &Column, schema: Option<&Schema>) -> Result<Cell, Invalid> {
    let is_temporal = column.ty.has_date() || column.ty == Type::Time;
    if column.ty.has_date() && count == INFINITY {
        return Ok((CellKind::Value, "infinity".into()));
    }
    if column.ty.has_date() && count == NEGATIVE_INFINITY {
        return Ok((CellKind::Value, "-infinity".into()));
    }

    let (ty, format) = match schema.and_then(time_format) {
        Some(known) if !column.ty.is_number() => known,
        _ if !is_temporal || column.format.is_some() => return Ok((CellKind::Value, count.into())),
        None if column.ty == Type::Date && schema.is_none() => (Type::Date, "epoch_days"),
        _ => {
            return Err(format!(
                "is the number {count}, in a unit that the event does not say; give the column \
                 `format: epoch_us`, or `epoch_ms` if the source's precision is 3 or less"
            )
            .into());
        }
    };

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
