//! JSON (<https://www.rfc-editor.org/rfc/rfc8259>).
//!
//! The canonical text of `jsonb` has no spaces, sorted keys, and exact numbers in plain decimal.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::limits::{LONGEST_VALUE, value_too_long};
use super::number::{self, DecimalMark};
use super::spelling::Invalid;
use super::types::Type;

const DEEPEST_NESTING: usize = 128;

/// An object's members as they are written: in order, and with repeats. The values are unparsed, so
/// that numbers stay exact.
pub struct Members<'a>(pub Vec<(Cow<'a, str>, &'a RawValue)>);

/// A string that is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Borrowed<'a>(#[serde(borrow)] Cow<'a, str>);

/// So many members are kept with no second allocation.
const USUAL_MEMBERS: usize = 32;

impl<'de: 'a, 'a> Deserialize<'de> for Members<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(MembersVisitor)
    }
}

struct MembersVisitor;

impl<'de> Visitor<'de> for MembersVisitor {
    type Value = Members<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(USUAL_MEMBERS);

        while let Some((Borrowed(key), value)) = map.next_entry()? {
            members.push((key, value));
        }

        Ok(Members(members))
    }
}

/// Text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// Any text as a YAML scalar on one line. JSON's escapes are YAML's too, but it needs a few more.
pub fn yaml_text(text: &str) -> String {
    let needs_escape = |character: char| {
        character.is_control()
            || matches!(
                character,
                '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
            )
    };
    let escaped = |character: char| {
        if needs_escape(character) {
            format!("\\u{:04x}", u32::from(character))
        } else {
            character.into()
        }
    };

    quote(text).chars().map(escaped).collect()
}

/// A value as JSON, from its canonical text or the server's. A number keeps all of its digits.
pub fn value(ty: Type, text: Option<&str>) -> String {
    let Some(text) = text else {
        return "null".into();
    };

    // The server writes `t` for true.
    if ty == Type::Boolean {
        return text.starts_with('t').to_string();
    }

    // `NaN` and `Infinity` are numbers that JSON lacks.
    let could_be_json = ty.is_number() || ty == Type::Jsonb;
    if could_be_json && serde_json::from_str::<&RawValue>(text).is_ok() {
        return text.into();
    }

    quote(text)
}

/// Appends the canonical text of a document.
pub(super) fn canonical(text: &str, out: &mut String) -> Result<(), Invalid> {
    // An exponent makes a few bytes into thousands of digits.
    let mut document = Document {
        longest: out.len() + text.len() + LONGEST_VALUE,
        out,
    };

    write_value(read(text)?, 0, &mut document)
}

/// The canonical text that is being written.
struct Document<'a> {
    out: &'a mut String,
    longest: usize,
}

fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Invalid> {
    serde_json::from_str(text).map_err(|error| format!("is not JSON ({error})").into())
}

fn write_value(value: &RawValue, depth: usize, document: &mut Document) -> Result<(), Invalid> {
    if document.out.len() > document.longest {
        return Err(value_too_long());
    }
    if depth > DEEPEST_NESTING {
        let why = format!("nests deeper than {DEEPEST_NESTING} levels; declare the column as text");
        return Err(why.into());
    }

    let text = value.get();
    match text.bytes().next() {
        Some(b'{') => write_object(read(text)?, depth, document)?,
        Some(b'[') => write_array(read(text)?, depth, document)?,
        Some(b'"') => write_string(&read::<String>(text)?, document.out)?,
        Some(b'-' | b'0'..=b'9') => {
            number::write_decimal(text, DecimalMark::Point, document.out)?;
        }
        // `true`, `false` and `null` have only one spelling.
        _ => document.out.push_str(text),
    }
    Ok(())
}

fn write_object(object: Members, depth: usize, document: &mut Document) -> Result<(), Invalid> {
    let Members(mut members) = object;
    members.sort_by(|(one, _), (other, _)| one.cmp(other));

    let has_repeat = members.windows(2).any(|pair| pair[0].0 == pair[1].0);
    if has_repeat {
        return Err(
            "repeats a key, and jsonb would keep only one; declare the column as text".into(),
        );
    }

    document.out.push('{');
    for (position, (key, value)) in members.iter().enumerate() {
        if position > 0 {
            document.out.push(',');
        }
        write_string(key, document.out)?;
        document.out.push(':');
        write_value(value, depth + 1, document)?;
    }
    document.out.push('}');
    Ok(())
}

fn write_array(
    items: Vec<&RawValue>,
    depth: usize,
    document: &mut Document,
) -> Result<(), Invalid> {
    document.out.push('[');
    for (position, item) in items.iter().enumerate() {
        if position > 0 {
            document.out.push(',');
        }
        write_value(item, depth + 1, document)?;
    }
    document.out.push(']');
    Ok(())
}

fn write_string(text: &str, out: &mut String) -> Result<(), Invalid> {
    if text.contains('\0') {
        return Err("holds \\u0000, which jsonb cannot store; declare the column as text".into());
    }

    out.push_str(&quote(text));
    Ok(())
}
