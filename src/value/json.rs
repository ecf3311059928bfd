//! The canonical text of `jsonb`: no spaces, keys sorted, numbers exact and in plain decimal.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::{Invalid, Type, number};

const MAX_DEPTH: usize = 128;

/// An object's members as written: in order, with repeats, and with values unparsed, so that numbers stay exact.
pub struct Members<'a>(pub Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Object;
        impl<'de> Visitor<'de> for Object {
            type Value = Members<'de>;
            fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str("an object")
            }
            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Members)
            }
        }
        deserializer.deserialize_map(Object)
    }
}

pub(super) fn canonical(text: &str, out: &mut String) -> Result<(), Invalid> {
    write(read(text)?, 0, out)
}

fn read<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, Invalid> {
    serde_json::from_str(text).map_err(|error| format!("is not JSON ({error})").into())
}

fn write(value: &RawValue, depth: usize, out: &mut String) -> Result<(), Invalid> {
    if depth > MAX_DEPTH {
        return Err(format!("nests deeper than {MAX_DEPTH} levels; declare the column as text").into());
    }
    let text = value.get();
    match text.bytes().next() {
        Some(b'{') => {
            let Members(mut members) = read(text)?;
            members.sort_by(|a, b| a.0.cmp(&b.0));
            if members.windows(2).any(|pair| pair[0].0 == pair[1].0) {
                return Err("repeats a key, and jsonb would keep only one; declare the column as text".into());
            }
            out.push('{');
            for (n, (key, value)) in members.iter().enumerate() {
                out.push_str(if n > 0 { "," } else { "" });
                string(key, out)?;
                out.push(':');
                write(value, depth + 1, out)?;
            }
            out.push('}');
        }
        Some(b'[') => {
            out.push('[');
            for (n, item) in read::<Vec<&RawValue>>(text)?.iter().enumerate() {
                out.push_str(if n > 0 { "," } else { "" });
                write(item, depth + 1, out)?;
            }
            out.push(']');
        }
        Some(b'"') => string(&read::<String>(text)?, out)?,
        Some(b'-' | b'0'..=b'9') => _ = number::decimal(text, false, out)?,
        _ => out.push_str(text),
    }
    Ok(())
}

fn string(text: &str, out: &mut String) -> Result<(), Invalid> {
    if text.contains('\0') {
        return Err("holds \\u0000, which jsonb cannot store; declare the column as text".into());
    }
    out.push_str(&quote(text));
    Ok(())
}

/// Text as a JSON string.
pub fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A value, in its canonical text or the server's, as JSON. A number keeps all of its digits.
pub fn value(ty: Type, text: Option<&str>) -> String {
    match (ty, text) {
        (_, None) => "null".into(),
        (Type::Boolean, Some(text)) => text.starts_with('t').to_string(),
        (_, Some(text)) if (ty.is_number() || ty == Type::Jsonb) && serde_json::from_str::<&RawValue>(text).is_ok() => {
            text.into()
        }
        (_, Some(text)) => quote(text),
    }
}
