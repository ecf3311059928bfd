//! From canonical text to PostgreSQL's binary COPY format.

use super::{Type, number, time};

/// Appends one field, with its length.
#[inline]
pub fn encode(ty: Type, canonical: Option<&str>, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend((-1i32).to_be_bytes());
    if let Some(text) = canonical {
        value(ty, text, out).expect("canonical text was checked against its type when it was parsed");
        let length = (out.len() - start - 4) as i32;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
    }
}

#[inline]
fn value(ty: Type, text: &str, out: &mut Vec<u8>) -> Option<()> {
    match ty {
        Type::Text => out.extend_from_slice(text.as_bytes()),
        Type::Integer => out.extend(text.parse::<i32>().ok()?.to_be_bytes()),
        Type::Bigint => out.extend(text.parse::<i64>().ok()?.to_be_bytes()),
        Type::Double => out.extend(text.parse::<f64>().ok()?.to_be_bytes()),
        Type::Numeric(_) => numeric(text, out),
        Type::Boolean => out.push(u8::from(text == "true")),
        Type::Date => out.extend(time::days(text)?.to_be_bytes()),
        Type::Time | Type::Timestamp | Type::Timestamptz => out.extend(time::micros(ty, text)?.to_be_bytes()),
        Type::Uuid => out.extend(uuid::Uuid::try_parse(text).ok()?.into_bytes()),
        Type::Jsonb => out.extend([1].into_iter().chain(text.bytes())),
        Type::Bytea => out.extend(hex::decode(text.get(2..)?).ok()?),
    }
    Some(())
}

/// Digits in base 10,000, aligned at the point. The server strips leading zero digits.
fn numeric(text: &str, out: &mut Vec<u8>) {
    let (negative, whole, fraction) = number::parts(text);
    let (before, after) = (whole.len().div_ceil(4), fraction.len().div_ceil(4));
    for word in [before + after, before - 1, if negative { 0x4000 } else { 0 }, fraction.len()] {
        out.extend((word as u16).to_be_bytes());
    }
    let digit = |group: &[u8]| group.iter().fold(0u16, |n, b| n * 10 + u16::from(b - b'0'));
    for group in whole.as_bytes().rchunks(4).rev() {
        out.extend(digit(group).to_be_bytes());
    }
    for group in fraction.as_bytes().chunks(4) {
        out.extend((digit(group) * 10u16.pow(4 - group.len() as u32)).to_be_bytes());
    }
}
