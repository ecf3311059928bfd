//! Hash keys as AutomateDV and datavault4dbt compute them on PostgreSQL. Both can give two keys one hash.

use md5::{Digest, Md5};

use super::{HashKey, sha256};
use crate::model::{Algorithm, HashKeys, Rules};
use crate::value::{Type, number, upper};

pub fn key<'a>(rules: HashKeys, parts: impl Iterator<Item = (Type, Option<&'a str>)>) -> Option<HashKey> {
    let parts: Vec<Option<String>> =
        parts.map(|(ty, part)| part.map(|part| server_text(ty, part.trim_matches(' ')))).collect();
    let text = match rules.rules {
        Rules::AutomateDv => automate_dv(&parts)?,
        Rules::Datavault4dbt => datavault4dbt(&parts)?,
        Rules::Datavault4dbt1 => datavault4dbt_1(&parts)?,
    };
    match rules.algorithm {
        Algorithm::Md5 => HashKey::from_bytes(&Md5::digest(text)),
        Algorithm::Sha256 if rules.rules == Rules::AutomateDv => Some(HashKey(sha256(&as_bytea(&text)?))),
        Algorithm::Sha256 => Some(HashKey(sha256(text.as_bytes()))),
    }
}

/// PostgreSQL's own text for a value, under DateStyle ISO and in UTC.
fn server_text(ty: Type, canonical: &str) -> String {
    match ty {
        Type::Numeric(Some((_, scale @ 1..))) => {
            let (negative, whole, fraction) = number::parts(canonical);
            format!("{}{whole}.{fraction:0<width$}", if negative { "-" } else { "" }, width = scale.into())
        }
        Type::Timestamp | Type::Timestamptz => canonical.replace('T', " ").replace('Z', "+00"),
        _ => canonical.into(),
    }
}

fn automate_dv(parts: &[Option<String>]) -> Option<String> {
    let folded = |part: &Option<String>| {
        part.as_ref().filter(|part| !part.is_empty()).map(|part| part.chars().map(upper).collect::<String>())
    };
    if let [only] = parts {
        return folded(only);
    }
    let parts: Vec<String> = parts.iter().map(|part| folded(part).unwrap_or_else(|| "^^".into())).collect();
    parts.iter().any(|part| part != "^^").then(|| parts.join("||"))
}

/// Version 2.x. Where the tool calls `regexp_replace` with no `g`, only the first match is replaced.
fn datavault4dbt(parts: &[Option<String>]) -> Option<String> {
    let escape = |part: &str| {
        part.replacen('\\', r"\\", 1)
            .replacen('"', "dv4dbt-quote-replacement", 1)
            .replace("^^", "dv4dbt-null-replacement")
            .replace("||", "dv4dbt-concat-replacement")
    };
    let text = datavault4dbt_text(parts, escape)?;
    Some(text.chars().map(upper).collect())
}

/// Version 1.x, as of v1.18.3's `macros/supporting/hash_standardization.sql`. Letter case counts, and `||` stays.
fn datavault4dbt_1(parts: &[Option<String>]) -> Option<String> {
    let escape = |part: &str| part.replacen('\\', r"\\", 1).replacen('"', r#"\""#, 1).replace("^^", "--");
    datavault4dbt_text(parts, escape)
}

/// What both versions do with the escaped parts.
fn datavault4dbt_text(parts: &[Option<String>], escape: impl Fn(&str) -> String) -> Option<String> {
    // All NULL is the unknown key, which no row may take.
    if parts.iter().all(Option::is_none) {
        return None;
    }

    let quote = |part: &Option<String>| match part {
        Some(part) => format!("\"{}\"", escape(part)),
        None => "^^".into(),
    };
    let mut text = parts.iter().map(quote).collect::<Vec<_>>().join("||");

    for control in ['\n', '\t', '\x0B', '\r'] {
        text = text.replacen(control, "", 1);
    }
    Some(text)
}

/// The cast of text to bytea, which reads backslashes as escapes and fails on others.
fn as_bytea(text: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', ..] => return None,
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}
