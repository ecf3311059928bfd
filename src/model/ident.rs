//! A name that a model gives, and that is therefore fit to be an SQL identifier.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::error::quoted;
use crate::value::nfc;

/// PostgreSQL cuts longer names without an error.
pub const MAX_NAME_BYTES: usize = 63;

/// A name that rawvault proposes leaves room for affixes such as `sat_` and `_current`.
const MAX_PROPOSED_BYTES: usize = MAX_NAME_BYTES - 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ident(Arc<str>);

impl Ident {
    pub fn parse(name: &str) -> Result<Self, String> {
        let is_valid = !name.is_empty()
            && !name.starts_with(char::is_numeric)
            && name
                .chars()
                .all(|character| character == '_' || is_lower_case_or_digit(character));
        if !is_valid {
            return Err(format!(
                "{} is no valid name; use lower-case letters, digits and _, as in `{}`",
                quoted(name),
                Ident::like(name)
            ));
        }

        if name.len() > MAX_NAME_BYTES {
            return Err(format!(
                "`{name}` is longer than PostgreSQL's {MAX_NAME_BYTES} bytes; shorten it"
            ));
        }

        Ok(Ident(name.into()))
    }

    /// The valid name nearest to any text: `Item No` and `ItemNo` give `item_no`.
    pub fn like(text: &str) -> Self {
        let mut name = String::new();
        let mut previous = '_';

        for next in nfc(text).chars() {
            let ends_word = previous.is_alphanumeric() && !next.is_alphanumeric();
            let starts_word = previous.is_lowercase() && next.is_uppercase();
            if ends_word || starts_word {
                name.push('_');
            }

            name.extend(
                next.to_lowercase()
                    .filter(|&character| is_lower_case_or_digit(character)),
            );
            previous = next;
        }

        if !name.starts_with(char::is_alphabetic) {
            name.insert_str(0, "c_");
        }

        name.truncate(name.floor_char_boundary(MAX_PROPOSED_BYTES));
        Ident(name.trim_end_matches('_').into())
    }

    /// One of rawvault's own names.
    pub fn built_in(name: &'static str) -> Self {
        Ident(name.into())
    }

    /// A name that the database's catalog or the vault's own records hold.
    pub fn stored(name: &str) -> Self {
        Ident(name.into())
    }

    /// A name made from this one. The model checks the length of those that become objects.
    pub fn affixed(&self, prefix: &str, suffix: &str) -> Self {
        Ident(format!("{prefix}{self}{suffix}").into())
    }
}

/// The letters of a script that has no cases count too.
fn is_lower_case_or_digit(character: char) -> bool {
    character.is_alphanumeric() && !character.is_uppercase()
}

impl Deref for Ident {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for Ident {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
