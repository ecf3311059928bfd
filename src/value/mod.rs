//! Column types and their values. Inside rawvault a value is its canonical text: see `docs/hashing.md`.

mod binary;
pub mod json;
pub mod number;
mod parse;
mod row;
pub mod time;

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

pub use binary::{decode, encode};
pub use parse::{Clue, Convention, Spelling};
pub use row::{Row, View};
pub use time::Ldts;

use crate::error::{quoted, suggest};

/// Why a text is no value of a type, worded to follow the quoted text.
pub type Invalid = Cow<'static, str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Text,
    Integer,
    Bigint,
    /// With precision and scale, or unconstrained.
    Numeric(Option<(u16, u16)>),
    Double,
    Boolean,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    Uuid,
    Jsonb,
    Bytea,
}

/// Each type with its name in a model and in PostgreSQL's catalog.
const NAMES: [(Type, &str, &str); 13] = [
    (Type::Text, "text", "text"),
    (Type::Integer, "integer", "integer"),
    (Type::Bigint, "bigint", "bigint"),
    (Type::Numeric(None), "numeric", "numeric"),
    (Type::Double, "double", "double precision"),
    (Type::Boolean, "boolean", "boolean"),
    (Type::Date, "date", "date"),
    (Type::Time, "time", "time without time zone"),
    (Type::Timestamp, "timestamp", "timestamp without time zone"),
    (Type::Timestamptz, "timestamptz", "timestamp with time zone"),
    (Type::Uuid, "uuid", "uuid"),
    (Type::Jsonb, "jsonb", "jsonb"),
    (Type::Bytea, "bytea", "bytea"),
];

impl Type {
    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|names| names.1)
    }

    /// The name as `format_type` prints it.
    pub fn catalog_name(self) -> String {
        NAMES.iter().find(|names| names.0 == self).map_or_else(|| self.to_string(), |names| names.2.into())
    }

    /// The type without precision and scale, so that a cast to it never rounds.
    pub fn unconstrained(self) -> Type {
        if let Type::Numeric(_) = self { Type::Numeric(None) } else { self }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Type::Integer | Type::Bigint | Type::Numeric(_) | Type::Double)
    }

    pub fn has_date(self) -> bool {
        matches!(self, Type::Date | Type::Timestamp | Type::Timestamptz)
    }

    /// Whether every value of `self` is a value of `wider` with the same canonical text, and so the same hashes.
    pub fn widens_to(self, wider: Type) -> bool {
        let digits = |ty| match ty {
            Type::Integer => Some((10, 0)),
            Type::Bigint => Some((19, 0)),
            Type::Numeric(Some((precision, scale))) => Some((precision - scale, scale)),
            _ => None,
        };
        match (self, wider) {
            _ if self == wider => true,
            (Type::Integer, Type::Bigint) | (Type::Integer | Type::Bigint, Type::Text) => true,
            (_, Type::Numeric(None)) => digits(self).is_some(),
            (_, Type::Numeric(_)) => digits(self).zip(digits(wider)).is_some_and(|(a, b)| a.0 <= b.0 && a.1 <= b.1),
            _ => false,
        }
    }

    /// Appends bytes that sort as the values do.
    pub fn sort_key(self, canonical: &str, out: &mut Vec<u8>) {
        match self {
            _ if self.is_number() => number::sort_key(canonical, out),
            // The Z would sort after the point of a fraction.
            Type::Timestamptz => out.extend(canonical.trim_end_matches('Z').bytes()),
            _ => out.extend(canonical.bytes()),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Numeric(Some((precision, scale))) => write!(f, "numeric({precision},{scale})"),
            _ => f.write_str(NAMES.iter().find(|names| names.0 == *self).map_or("", |names| names.1)),
        }
    }
}

impl FromStr for Type {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.trim().to_lowercase();
        if let Some(names) = NAMES.iter().find(|names| name == names.1 || name == names.2) {
            return Ok(names.0);
        }
        let Some(size) = name.strip_prefix("numeric").and_then(|rest| rest.trim_start().strip_prefix('(')) else {
            let fix = match name.split('(').next().unwrap_or_default().trim() {
                "varchar" | "char" | "string" => "write `text`".into(),
                "decimal" | "number" | "money" => "write `numeric` or `\"numeric(12,2)\"`".into(),
                "float" | "real" => "write `double`".into(),
                "datetime" => "write `timestamp`".into(),
                _ => suggest(&name, Type::names()),
            };
            return Err(format!("{} is no column type; {fix}", quoted(text)));
        };
        let Some(size) = size.strip_suffix(')') else {
            return Err(format!(
                "the type `{text}` is cut off, because inside {{ }} a comma ends a value; \
                 quote the whole type, as in \"numeric(12,2)\""
            ));
        };
        let (precision, scale) = size.split_once(',').unwrap_or((size, "0"));
        match (precision.trim().parse(), scale.trim().parse()) {
            (Ok(precision @ 1..=1000), Ok(scale)) if scale <= precision => Ok(Type::Numeric(Some((precision, scale)))),
            _ => Err(format!("`{text}` needs a precision of 1 to 1000, and a scale of 0 up to the precision")),
        }
    }
}

/// Text in Unicode normal form C.
pub fn nfc(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || unicode_normalization::is_nfc(text) { text.into() } else { Cow::Owned(text.nfc().collect()) }
}

/// Unicode's simple upper-case mapping: one character to one, so `ß` stays.
pub fn upper(c: char) -> char {
    let mut full = c.to_uppercase();
    let simple = match c as u32 {
        _ if full.len() == 1 => return full.next().unwrap_or(c),
        // Greek with a subscript iota: the only letters whose full mapping hides a simple one.
        code @ (0x1F80..=0x1F87 | 0x1F90..=0x1F97 | 0x1FA0..=0x1FA7) => code + 8,
        code @ (0x1FB3 | 0x1FC3 | 0x1FF3) => code + 9,
        code => code,
    };
    char::from_u32(simple).unwrap_or(c)
}

/// Tests whole blocks, the last overlapping the one before, which compiles to a few vector instructions for a row.
#[inline]
pub fn any_byte(text: &str, test: impl Fn(u8) -> bool) -> bool {
    let in_block = |block: &[u8; 16]| block.iter().fold(false, |any, &byte| any | test(byte));
    match text.as_bytes().last_chunk() {
        Some(last) => in_block(last) || text.as_bytes().as_chunks().0.iter().any(in_block),
        None => text.bytes().any(&test),
    }
}
