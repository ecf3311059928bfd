//! The form `host=db user='ann lee'`.

use super::keys::{Settings, malformed};
use crate::error::{Error, Result};

pub fn parse(mut text: &str) -> Result<Settings> {
    let mut settings = Settings::default();

    while !text.is_empty() {
        let (key, rest) = text.split_once('=').ok_or_else(garbled)?;
        let key = key.trim();
        if key.contains([' ', ':']) {
            return Err(garbled());
        }

        let (value, rest) = split_off_value(rest.trim_start())?;
        settings.set(key, value)?;
        text = rest.trim_start();
    }

    Ok(settings)
}

/// A value ends at its closing quote, or without quotes at a space. A backslash escapes either.
fn split_off_value(text: &str) -> Result<(String, &str)> {
    let quoted = text.strip_prefix('\'');
    let is_quoted = quoted.is_some();

    let mut characters = quoted.unwrap_or(text).chars();
    let mut value = String::new();
    loop {
        match characters.next() {
            None if is_quoted => return Err(garbled()),
            None => break,
            Some('\'') if is_quoted => break,
            Some(space) if !is_quoted && space.is_ascii_whitespace() => break,
            Some('\\') => value.extend(characters.next()),
            Some(other) => value.push(other),
        }
    }

    Ok((value, characters.as_str()))
}

fn garbled() -> Error {
    malformed("is neither a postgresql:// URL nor key=value pairs; put a value with spaces in ' '")
}
