//! Removing what does not count from a text.

use std::borrow::Cow;

use crate::model::{Column, HashKeys};
use crate::value::{is_filled_and_trimmed, nfc, trim_key};

/// `str::trim`, but quick to see that there is nothing to do.
#[inline]
pub fn trim(text: &str) -> &str {
    if is_filled_and_trimmed(text) {
        text
    } else {
        text.trim()
    }
}

/// A text as part of a key: trimmed, in Unicode normal form C, and NULL if it is empty or derived
/// from nothing.
///
/// A key that is hashed by another tool's rules is trimmed as that tool does it.
#[inline]
pub fn key_part<'t>(
    column: &Column,
    hash_keys: Option<HashKeys>,
    text: &'t str,
) -> Option<Cow<'t, str>> {
    if column
        .blank
        .as_deref()
        .is_some_and(|blank| blank == trim_key(text))
    {
        return None;
    }
    if let Some(hash_keys) = hash_keys
        && column.has_peer_rules
    {
        let part = text.trim_matches(' ');
        let is_null = part.is_empty() && !hash_keys.rules.is_datavault4dbt();
        return (!is_null).then_some(Cow::Borrowed(part));
    }

    let part = nfc(trim_key(text));
    (!part.is_empty()).then_some(part)
}
