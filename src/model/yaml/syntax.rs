//! Running the YAML parser, and putting its errors into words that name a fix.

use serde::de::DeserializeOwned;
use serde_saphyr::Error as YamlError;

use crate::error::suggest;

// These keep a small file from expanding to fill the memory.
const MAX_DEPTH: usize = 32;
const MAX_ALIASES: usize = 10_000;
const MAX_ALIASED_NODES: usize = 1_000_000;

/// What a word processor or a web page leaves in pasted text.
const TYPOGRAPHIC: [char; 3] = ['“', '”', '\u{a0}'];

/// What is wrong with a file. It does not keep the parser's error, which may quote a line that has a password.
pub struct Fault {
    pub line: u64,
    pub message: String,
}

pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_DEPTH,
            max_aliases: MAX_ALIASES,
            max_nodes: MAX_ALIASED_NODES,
        },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: MAX_ALIASED_NODES },
        strict_booleans: true,
        leading_zero_numbers_as_strings: true,
        with_snippet: false,
    };

    serde_saphyr::from_str_with_options(text, options).map_err(|error| Fault {
        line: error.location().map_or(1, |location| location.line()),
        message: explain(&error, text),
    })
}

fn explain(error: &YamlError, text: &str) -> String {
    match error.original_error() {
        YamlError::SerdeUnknownField {
            field, expected, ..
        } => {
            format!("unknown key `{field}`; {}", suggest(field, expected))
        }
        YamlError::SerdeUnknownVariant {
            variant, expected, ..
        } => {
            format!("unknown value `{variant}`; {}", suggest(variant, expected))
        }
        YamlError::SerdeMissingField { field, .. } => format!("`{field}` is missing here; add it"),
        YamlError::DuplicateMappingKey { key, .. } => {
            let key = key.as_deref().unwrap_or("a key");
            format!("`{key}` stands twice; remove or rename one")
        }
        YamlError::NullIntoString { .. } => {
            "a value is missing; write one, or put null and ~ in quotes to mean that text".into()
        }
        other => with_likely_fix(other, line_of(error, text).unwrap_or("")),
    }
}

fn line_of<'a>(error: &YamlError, text: &'a str) -> Option<&'a str> {
    let line = error.location()?.line() as usize;

    text.lines().nth(line.saturating_sub(1))
}

/// The parser's own message, with the fix that the line suggests.
fn with_likely_fix(error: &YamlError, line: &str) -> String {
    let rendered = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
    let message = match rendered.rsplit_once(" at line ") {
        Some((message, _place)) => message,
        None => &rendered,
    };

    if error.budget_breach().is_some() || message.contains("limit") {
        format!(
            "{message}; a model may nest {MAX_DEPTH} levels and use {MAX_ALIASES} aliases, which \
             expand to at most {MAX_ALIASED_NODES} values"
        )
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "YAML is indented with spaces; replace the tabs".into()
    } else if line.contains(TYPOGRAPHIC) {
        format!("{message}; replace curly quotes and no-break spaces with plain ones")
    } else if message.contains("expected string scalar") {
        "this takes one name or text, and no list or mapping; remove the brackets, or put the text \
         in quotes"
            .into()
    } else if message.contains(';') {
        // It is one of rawvault's own, which names its fix.
        message.into()
    } else if line.contains("{ldts}") || line.contains("${") || line.contains('%') {
        format!("{message}; put a value that holds {{ }} or % in quotes")
    } else {
        format!(
            "{message}; check this line's indentation, brackets and quotes against the model \
             reference"
        )
    }
}
