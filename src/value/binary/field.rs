//! One field of any type.

use std::fmt::NumBuffer;

use super::numeric::{decode_numeric, encode_numeric};
use crate::value::spelling::{Invalid, Spelling};
use crate::value::types::Type;
use crate::value::{lsn, time};

/// The length that stands for NULL.
const NULL_LENGTH: i32 = -1;

/// The byte in front of a `jsonb` value's text.
const JSONB_VERSION: u8 = 1;

/// Appends one field, with its length in front.
#[inline]
pub fn encode(ty: Type, canonical: Option<&str>, out: &mut Vec<u8>) {
    let length_start = out.len();
    out.extend(NULL_LENGTH.to_be_bytes());
    let Some(text) = canonical else {
        return;
    };

    let value_start = out.len();
    encode_value(ty, text, out)
        .expect("canonical text was checked against its type when it was parsed");

    let length = (out.len() - value_start) as i32;
    out[length_start..value_start].copy_from_slice(&length.to_be_bytes());
}

#[inline]
fn encode_value(ty: Type, text: &str, out: &mut Vec<u8>) -> Option<()> {
    match ty {
        Type::Text => out.extend_from_slice(text.as_bytes()),
        Type::Integer => out.extend(text.parse::<i32>().ok()?.to_be_bytes()),
        Type::Bigint => out.extend(text.parse::<i64>().ok()?.to_be_bytes()),
        Type::Double => out.extend(text.parse::<f64>().ok()?.to_be_bytes()),
        Type::Numeric(_) => encode_numeric(text, out),
        Type::Boolean => out.push(u8::from(text == "true")),
        Type::Date => out.extend(time::days(text)?.to_be_bytes()),
        Type::Time | Type::Timestamp | Type::Timestamptz => {
            out.extend(time::micros(ty, text)?.to_be_bytes());
        }
        Type::Uuid => out.extend(uuid::Uuid::try_parse(text).ok()?.into_bytes()),
        Type::Jsonb => {
            out.push(JSONB_VERSION);
            out.extend_from_slice(text.as_bytes());
        }
        Type::Lsn => out.extend(lsn::read(text)?.to_be_bytes()),
        Type::Bytea => out.extend(hex::decode(text.strip_prefix("\\x")?).ok()?),
    }

    Some(())
}

/// Appends the canonical text of a value that the server has sent. `bytes` is without the length.
#[inline]
pub fn decode(ty: Type, bytes: &[u8], out: &mut String) -> Result<(), Invalid> {
    let spelling = Spelling::default();

    match ty {
        Type::Text => out.push_str(utf8(bytes)?),
        Type::Integer | Type::Bigint => {
            out.push_str(integer(bytes).format_into(&mut NumBuffer::new()))
        }
        Type::Double => {
            let value = f64::from_bits(integer(bytes).cast_unsigned());
            ty.parse(&value.to_string(), spelling, out)?;
        }
        Type::Numeric(_) => decode_numeric(bytes, out)?,
        Type::Boolean => out.push_str(if integer(bytes) == 0 { "false" } else { "true" }),
        Type::Date => decode_date(integer(bytes), out)?,
        Type::Time | Type::Timestamp | Type::Timestamptz => decode_micros(ty, integer(bytes), out)?,
        Type::Lsn => lsn::write(integer(bytes).cast_unsigned(), out),
        Type::Uuid => ty.parse(&hex::encode(bytes), spelling, out)?,
        Type::Jsonb => {
            let (_version, document) = bytes.split_first().ok_or("is not JSON")?;
            ty.parse(utf8(document)?, spelling, out)?;
        }
        Type::Bytea => {
            out.push_str("\\x");
            out.push_str(&hex::encode(bytes));
        }
    }
    Ok(())
}

#[inline]
fn utf8(bytes: &[u8]) -> Result<&str, Invalid> {
    std::str::from_utf8(bytes).map_err(|_| "is not UTF-8".into())
}

/// A signed big-endian integer of any width, so that a `smallint` reads like a `bigint`.
#[inline]
fn integer(bytes: &[u8]) -> i64 {
    let is_negative = bytes.first().is_some_and(|byte| byte.cast_signed() < 0);
    let sign_bits = if is_negative { -1 } else { 0 };

    bytes
        .iter()
        .fold(sign_bits, |value, &byte| value << 8 | i64::from(byte))
}

#[inline]
fn decode_date(days: i64, out: &mut String) -> Result<(), Invalid> {
    match i32::try_from(days) {
        Ok(i32::MAX) => out.push_str("infinity"),
        Ok(i32::MIN) => out.push_str("-infinity"),
        _ => time::write(Type::Date, days.saturating_mul(time::DAY), out)?,
    }
    Ok(())
}

#[inline]
fn decode_micros(ty: Type, micros: i64, out: &mut String) -> Result<(), Invalid> {
    match micros {
        i64::MAX => out.push_str("infinity"),
        i64::MIN => out.push_str("-infinity"),
        _ => time::write(ty, micros, out)?,
    }
    Ok(())
}
