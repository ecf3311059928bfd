//! Values that say nothing.
//!
//! `separator: |` and `null_values: NULL` look like settings. But YAML reads the first as an empty
//! text, and the second as null, which serde takes for an absent key.

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

/// See <https://yaml.org/spec/1.2.2/#1032-tag-resolution>.
const NULL_SPELLINGS: [&str; 5] = ["", "~", "null", "Null", "NULL"];

/// The one key for which null is a setting.
pub const NULLABLE_KEY: &str = "open_end";

/// These keys hold a cell's text or a part of it, so `""` has a meaning there.
const CELL_TEXT_KEYS: [&str; 6] = [
    "command",
    "constant",
    "delete",
    "header",
    "null_values",
    "separator",
];

/// A mapping from the user's column names to headers, which are cells too.
const HEADERS_KEY: &str = "headers";

/// A key whose value says nothing.
pub struct Blank {
    pub line: u64,
    pub message: String,
}

struct Key {
    name: String,
    line: u64,
}

/// A collection that has begun and not yet ended.
enum Collection {
    Sequence,
    /// With the key whose value is being read.
    Mapping(Option<Key>),
}

/// Finds the first null or empty value in a text that is known to be valid YAML.
pub fn find(text: &str) -> Option<Blank> {
    let mut open: Vec<Collection> = Vec::new();

    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let name = match event {
            Event::MappingStart { .. } => {
                open.push(Collection::Mapping(None));
                continue;
            }
            Event::SequenceStart { .. } => {
                open.push(Collection::Sequence);
                continue;
            }
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                open.pop();
                String::new()
            }
            Event::Alias { .. } => String::new(),
            Event::Scalar { value, style, .. } => {
                let is_key = matches!(open.last(), Some(Collection::Mapping(None)));
                if !is_key && let Some(blank) = check_value(&open, &value, &style) {
                    return Some(blank);
                }
                value.into_owned()
            }
            _ => continue,
        };

        // A node is complete. In a mapping, keys and values take turns.
        if let Some(Collection::Mapping(key)) = open.last_mut() {
            *key = match key {
                None => Some(Key {
                    name,
                    line: span.start.line() as u64,
                }),
                Some(_) => None,
            };
        }
    }

    None
}

fn check_value(open: &[Collection], value: &str, style: &ScalarStyle) -> Option<Blank> {
    let mut keys = open.iter().rev().filter_map(|collection| match collection {
        Collection::Mapping(key) => key.as_ref(),
        Collection::Sequence => None,
    });
    let Key { name, line } = keys.next()?;
    let is_header = keys.next().is_some_and(|outer| outer.name == HEADERS_KEY);
    let is_cell_text = is_header || CELL_TEXT_KEYS.contains(&name.as_str());

    let message = match style {
        ScalarStyle::Plain { .. } if NULL_SPELLINGS.contains(&value) && name != NULLABLE_KEY => {
            format!(
                "`{name}` has no value; write one or remove the key, and put NULL, null or ~ \
                 in quotes to mean that text"
            )
        }
        ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } if value.trim().is_empty() => {
            format!(
                "`{name}` has no value, because | and > begin a block of text; put the character \
                 in quotes, as \"|\""
            )
        }
        ScalarStyle::SingleQuoted { .. } | ScalarStyle::DoubleQuoted { .. }
            if value.is_empty() && !is_cell_text =>
        {
            format!("`{name}` is empty; write a value, or remove the key")
        }
        _ => return None,
    };

    Some(Blank {
        line: *line,
        message,
    })
}
