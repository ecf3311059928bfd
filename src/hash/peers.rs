//! Hash keys as AutomateDV and datavault4dbt compute them on PostgreSQL.
//!
//! Both tools can give two business keys one hash, and some business keys none.

use md5::{Digest, Md5};

use super::digests::{HashKey, sha256};
use crate::model::{Algorithm, HashKeys, Rules};
use crate::value::{Type, upper};

/// What both tools write for a part that is NULL.
const NULL: &str = "^^";
const SEPARATOR: &str = "||";

pub fn key<'a>(
    rules: HashKeys,
    parts: impl Iterator<Item = (Type, Option<&'a str>)>,
) -> Option<HashKey> {
    let parts: Vec<Option<String>> = parts
        .map(|(ty, part)| Some(server_text(ty, part?.trim_matches(' '))))
        .collect();

    let text = match rules.rules {
        Rules::AutomateDv => automate_dv(&parts)?,
        Rules::Datavault4dbt => datavault4dbt(&parts)?,
        Rules::Datavault4dbt1 => datavault4dbt_1(&parts)?,
    };

    match (rules.algorithm, rules.rules) {
        (Algorithm::Md5, _) => HashKey::from_bytes(&Md5::digest(text)),
        (Algorithm::Sha256, Rules::AutomateDv) => Some(HashKey(sha256(&as_bytea(&text)?))),
        (Algorithm::Sha256, _) => Some(HashKey(sha256(text.as_bytes()))),
    }
}

/// PostgreSQL's own text for a value, under DateStyle ISO and in UTC.
fn server_text(ty: Type, canonical: &str) -> String {
    match ty {
        Type::Timestamp | Type::Timestamptz => canonical.replace('T', " ").replace('Z', "+00"),
        _ => ty.with_scale(canonical).into(),
    }
}

fn upper_cased(text: &str) -> String {
    text.chars().map(upper).collect()
}

fn automate_dv(parts: &[Option<String>]) -> Option<String> {
    let standardized = |part: &Option<String>| match part.as_deref() {
        None | Some("") => None,
        Some(text) => Some(upper_cased(text)),
    };

    if let [only] = parts {
        return standardized(only);
    }

    let parts: Vec<String> = parts
        .iter()
        .map(|part| standardized(part).unwrap_or_else(|| NULL.into()))
        .collect();
    if parts.iter().all(|part| part == NULL) {
        return None;
    }

    Some(parts.join(SEPARATOR))
}

/// Version 2.x. Where the tool calls `regexp_replace` with no `g`, only the first match is
/// replaced.
fn datavault4dbt(parts: &[Option<String>]) -> Option<String> {
    let escape = |part: &str| {
        part.replacen('\\', r"\\", 1)
            .replacen('"', "dv4dbt-quote-replacement", 1)
            .replace(NULL, "dv4dbt-null-replacement")
            .replace(SEPARATOR, "dv4dbt-concat-replacement")
    };

    Some(upper_cased(&datavault4dbt_text(parts, escape)?))
}

/// Version 1.x, as of v1.18.3's `macros/supporting/hash_standardization.sql`. Letter case counts,
/// and a separator inside a part stays.
fn datavault4dbt_1(parts: &[Option<String>]) -> Option<String> {
    let escape = |part: &str| {
        part.replacen('\\', r"\\", 1)
            .replacen('"', r#"\""#, 1)
            .replace(NULL, "--")
    };

    datavault4dbt_text(parts, escape)
}

/// What both versions do with the escaped parts.
fn datavault4dbt_text(parts: &[Option<String>], escape: impl Fn(&str) -> String) -> Option<String> {
    // All NULL is the unknown key, which no row may take.
    if parts.iter().all(Option::is_none) {
        return None;
    }

    let quoted = |part: &Option<String>| match part {
        Some(part) => format!("\"{}\"", escape(part)),
        None => NULL.into(),
    };
    let mut text = parts.iter().map(quoted).collect::<Vec<_>>().join(SEPARATOR);

    for control in ['\n', '\t', '\x0B', '\r'] {
        text = text.replacen(control, "", 1);
    }
    Some(text)
}

/// PostgreSQL's cast of text to `bytea`, which reads `\\` and `\` with three octal digits as
/// escapes, and fails on any other backslash.
fn as_bytea(text: &str) -> Option<Vec<u8>> {
    let mut rest = text.as_bytes();
    let mut bytes = Vec::new();

    loop {
        let (byte, length) = match *rest {
            [] => return Some(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [
                b'\\',
                high @ b'0'..=b'3',
                middle @ b'0'..=b'7',
                low @ b'0'..=b'7',
                ..,
            ] => ((high - b'0') << 6 | (middle - b'0') << 3 | (low - b'0'), 4),
            [b'\\', ..] => return None,
            [byte, ..] => (byte, 1),
        };

        bytes.push(byte);
        rest = &rest[length..];
    }
}
