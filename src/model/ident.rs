//! A name that a model gives, and that is therefore fit to be an SQL identifier.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use crate::error::quoted;

/// PostgreSQL cuts longer names without an error.
pub const MAX_NAME_BYTES: usize = 63;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ident(Arc<str>);

impl Ident {
    pub fn parse(name: &str) -> Result<Self, String> {
        let fits = |c: char| c == '_' || (c.is_alphanumeric() && !c.is_uppercase());
        if name.is_empty() || name.starts_with(char::is_numeric) || !name.chars().all(fits) {
            return Err(format!(
                "{} is no valid name; use lower-case letters, digits and _, as in `{}`",
                quoted(name),
                Ident::like(name)
            ));
        }
        if name.len() > MAX_NAME_BYTES {
            return Err(format!("`{name}` is longer than PostgreSQL's {MAX_NAME_BYTES} bytes; shorten it"));
        }
        Ok(Ident(name.into()))
    }

    /// The valid name nearest to any text: `Item No` and `ItemNo` give `item_no`.
    pub fn like(text: &str) -> Self {
        let mut name = String::new();
        let mut last = '_';
        for c in crate::value::nfc(text).chars() {
            if (!c.is_alphanumeric() && last.is_alphanumeric()) || (c.is_uppercase() && last.is_lowercase()) {
                name.push('_');
            }
            name.extend(c.to_lowercase().filter(|c| c.is_alphanumeric() && !c.is_uppercase()));
            last = c;
        }
        if !name.starts_with(char::is_alphabetic) {
            name.insert_str(0, "c_");
        }
        Ident(name[..name.floor_char_boundary(MAX_NAME_BYTES - 20)].trim_end_matches('_').into())
    }

    /// One of rawvault's own names.
    pub fn own(name: &'static str) -> Self {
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
