//! The escapes of PostgreSQL's text format, as COPY writes them:
//! <https://www.postgresql.org/docs/current/sql-copy.html#id-1.9.3.55.9.2>

use crate::source::format::raw_row::{CellBuffer, CellKind, RawRow};

pub const NULL: &str = r"\N";
pub const END_OF_DATA: &str = r"\.";

const UNKNOWN_ESCAPE: &str = "has a backslash that COPY would not write; double it";

/// Puts a row's values into `cells`. They are exact: nothing is trimmed, and the empty text is no NULL.
pub fn unescape(raw: &RawRow, cells: &mut CellBuffer) {
    cells.clear();

    for field in raw.texts() {
        if field == NULL {
            cells.push(CellKind::Null, "");
        } else if let Some(text) = unescaped(field) {
            cells.push(CellKind::Text, &text);
        } else {
            cells.push(CellKind::Broken, UNKNOWN_ESCAPE);
        }
    }
}

fn unescaped(field: &str) -> Option<String> {
    let mut text = String::with_capacity(field.len());
    let mut characters = field.chars();

    while let Some(character) = characters.next() {
        if character != '\\' {
            text.push(character);
            continue;
        }

        text.push(match characters.next()? {
            'b' => '\u{8}',
            'f' => '\u{c}',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\u{b}',
            '\\' => '\\',
            _ => return None,
        });
    }

    Some(text)
}
