//! `${VARIABLE}` in a model's paths and connections.

use std::collections::BTreeMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::error::{Error, Result};

/// The values of `--var`. The environment has the others.
#[derive(Clone, Default)]
pub struct Variables(pub BTreeMap<String, String>);

impl Variables {
    pub fn get(&self, name: &str) -> Result<String> {
        if let Some(value) = self.0.get(name) {
            return Ok(value.clone());
        }

        // The cause is not kept, since it may hold the value, and that may be a password.
        std::env::var(name).map_err(|_| {
            Error::usage(format!(
                "the variable `{name}` has no value; give --var {name}=VALUE, or set it in the \
                 environment"
            ))
        })
    }

    pub fn fill_connection(&self, text: &str) -> Result<String> {
        self.fill(text, str::to_owned, escape)
    }

    /// Fills in the variables of a text.
    ///
    /// `convert_text` converts the text around them. `convert_value` converts each value, and is
    /// also given the result so far, since how to escape a value may depend on where it stands.
    pub fn fill(
        &self,
        text: &str,
        convert_text: impl Fn(&str) -> String,
        convert_value: impl Fn(&str, &str) -> String,
    ) -> Result<String> {
        let mut filled = String::new();
        let mut rest = text;

        while let Some((before, opened)) = rest.split_once("${")
            && let Some((name, after)) = opened.split_once('}')
        {
            filled += &convert_text(before);
            filled += &convert_value(&self.get(name)?, &filled);
            rest = after;
        }

        Ok(filled + &convert_text(rest))
    }
}

/// The names of the variables in a text.
pub fn names_in(text: &str) -> impl Iterator<Item = &str> {
    let opened = text.split("${").skip(1);

    opened.filter_map(|rest| Some(rest.split_once('}')?.0))
}

/// A variable's value as one value of a connection string, whatever characters it has. `before` is
/// the string up to the variable.
fn escape(value: &str, before: &str) -> String {
    // The variable may be the whole string.
    if before.is_empty() {
        return value.into();
    }

    if !before.contains("://") {
        // After a bare `key=`, the next setting would be taken for the value.
        if value.is_empty() && before.trim_end().ends_with('=') {
            return "''".into();
        }
        return escape_in_pairs(value);
    }

    // In the place of the host, a variable may hold a port and further hosts too.
    let is_at_host = (before.contains('@') || before.ends_with("://")) && !before.contains('?');
    let is_host_byte = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:,".contains(&byte);
    if is_at_host && value.bytes().all(is_host_byte) {
        return value.into();
    }

    utf8_percent_encode(value, NON_ALPHANUMERIC).to_string()
}

/// In `key=value` pairs, a backslash takes any special meaning from the next character.
fn escape_in_pairs(value: &str) -> String {
    let mut escaped = String::new();

    for character in value.chars() {
        if !character.is_alphanumeric() {
            escaped.push('\\');
        }
        escaped.push(character);
    }

    escaped
}
