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

fn datavault4dbt(parts: &[Option<String>]) -> Option<String> {
    let escaped = |part: &String| {
        let part = part.replacen('\\', "\\\\", 1).replacen('"', "dv4dbt-quote-replacement", 1);
        format!("\"{}\"", part.replace("^^", "dv4dbt-null-replacement").replace("||", "dv4dbt-concat-replacement"))
    };
    let joined =
        parts.iter().map(|part| part.as_ref().map_or_else(|| "^^".into(), escaped)).collect::<Vec<_>>().join("||");
    let folded: String = joined.chars().map(upper).collect();
    // All NULL is the unknown key, which no row may take.
    parts
        .iter()
        .any(Option::is_some)
        .then(|| ['\n', '\t', '\x0B', '\r'].iter().fold(folded, |text, &c| text.replacen(c, "", 1)))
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
