//! The names of a file's columns.

use crate::value::nfc;

#[derive(Clone, Default)]
pub struct Header {
    pub names: Vec<String>,
    /// The line that it stands on, if the format has lines.
    pub line: Option<u64>,
    /// How many lines with text stand above it.
    pub title_lines: usize,
    /// In this file `1.250` is one and a quarter, and not a thousand and more.
    pub point_is_decimal: bool,
}

impl Header {
    /// For a format that programs write, whose names stand apart from its rows.
    pub fn of_machine_format(names: Vec<String>) -> Header {
        Header {
            names,
            line: None,
            title_lines: 0,
            point_is_decimal: true,
        }
    }
}

/// A name without letter case, spaces and punctuation, so that `Item No` matches `item_no`.
pub fn normalize(name: &str) -> String {
    let letters: String = nfc(name)
        .chars()
        .filter(|character| character.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect();

    // A name such as `#` or `%` is nothing but punctuation.
    if letters.is_empty() {
        name.trim().into()
    } else {
        letters
    }
}
