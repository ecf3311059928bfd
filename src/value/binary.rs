//! Between canonical text and PostgreSQL's binary format.

use std::fmt::Write;

use super::{Invalid, Spelling, Type, number, time};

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

/// Appends the canonical text of a value that the server sent.
#[inline]
pub fn decode(ty: Type, bytes: &[u8], out: &mut String) -> Result<(), Invalid> {
    let text = |bytes| std::str::from_utf8(bytes).map_err(|_| "is not UTF-8");
    let integer =
        || bytes.iter().skip(1).fold(bytes.first().map_or(0, |&b| i64::from(b as i8)), |n, &b| n << 8 | i64::from(b));
    match ty {
        Type::Text => out.push_str(text(bytes)?),
        Type::Integer | Type::Bigint => out.push_str(itoa::Buffer::new().format(integer())),
        Type::Double => ty.parse(&f64::from_bits(integer() as u64).to_string(), Spelling::default(), out)?,
        Type::Numeric(_) => decode_numeric(bytes, out)?,
        Type::Boolean => out.push_str(if integer() == 0 { "false" } else { "true" }),
        Type::Date | Type::Time | Type::Timestamp | Type::Timestamptz => {
            let most = if ty == Type::Date { i32::MAX.into() } else { i64::MAX };
            match integer() {
                value if value == most => out.push_str("infinity"),
                value if value == !most => out.push_str("-infinity"),
                value => time::write(ty, if ty == Type::Date { value.saturating_mul(time::DAY) } else { value }, out)?,
            }
        }
        Type::Uuid => ty.parse(&hex::encode(bytes), Spelling::default(), out)?,
        Type::Jsonb => ty.parse(text(bytes.get(1..).unwrap_or_default())?, Spelling::default(), out)?,
        Type::Bytea => _ = write!(out, "\\x{}", hex::encode(bytes)),
    }
    Ok(())
}

fn decode_numeric(bytes: &[u8], out: &mut String) -> Result<(), Invalid> {
    let word = |n: i32| {
        usize::try_from(n).ok().and_then(|n| bytes.as_chunks().0.get(n)).map_or(0, |&word| i16::from_be_bytes(word))
    };
    let (count, weight) = (i32::from(word(0) as u16), i32::from(word(1)));
    let mut plain = String::from(match word(2) {
        0 => "0",
        0x4000 => "-0",
        _ => return Err("is not a finite number".into()),
    });
    for place in (weight + 1).min(0)..count.max(weight + 1) {
        let _ = write!(
            plain,
            "{}{:04}",
            if place == weight + 1 { "." } else { "" },
            if place < 0 { 0 } else { word(4 + place) }
        );
    }
    number::decimal(&plain, false, out).map(drop)
}
