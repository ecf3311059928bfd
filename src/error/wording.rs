//! Small parts of messages.

use std::collections::HashSet;
use std::fmt::Display;

/// How many characters of a user's value a message shows.
const LONGEST_QUOTE: usize = 80;

/// How alike two names must be, from 0 to 1, for one to be offered in place of the other.
const LIKELY_SLIP: f64 = 0.85;

/// A user's value inside a message: quoted, escaped, and short enough to read.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// "did you mean …?" when one of `known` is close to `name`, else the list of them.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> String {
    let known: Vec<S> = known.into_iter().collect();
    let mut known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
    let mut seen = HashSet::new();
    known.retain(|name| seen.insert(*name));

    let name = name.to_lowercase();
    let likeness = |other: &str| strsim::jaro_winkler(&name, &other.to_lowercase());
    let closest = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));

    match closest {
        Some(closest) if likeness(closest) > LIKELY_SLIP => format!("did you mean `{closest}`?"),
        Some(_) => format!("choose from: {}", known.join(", ")),
        None => "there is none to choose from".into(),
    }
}

/// Names in a message, comma-separated.
pub fn list<S: Display>(items: impl IntoIterator<Item = S>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();

    items.join(", ")
}

/// "1 row", "2 rows".
pub fn count(number: u64, noun: &str) -> String {
    let ending = if number == 1 { "" } else { "s" };

    format!("{number} {noun}{ending}")
}
