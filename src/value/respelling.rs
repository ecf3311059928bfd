//! The keys that a load now spells otherwise than rawvault 0.2.0 did, so that an old vault may have
//! them under another hash key.

use super::Type;
use super::time::is_count;

/// A part of a key's text that rawvault 0.2.0 kept, and that a load now takes off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Respelling {
    /// A typed whole number loses its scale, as `1001.00` does.
    Scale,
    /// A cell such as `="007"` loses the wrapping that made Excel keep it as text.
    Wrapping,
}

impl Respelling {
    pub const ALL: [Respelling; 2] = [Respelling::Scale, Respelling::Wrapping];

    pub fn name(self) -> &'static str {
        match self {
            Respelling::Scale => "scale",
            Respelling::Wrapping => "wrapping",
        }
    }

    /// A regular expression for the stored values that [`Respelling::apply`] changes.
    pub fn pattern(self) -> &'static str {
        match self {
            Respelling::Scale => r"^-?[0-9]+\.0+$",
            Respelling::Wrapping => r#"^=".*"$"#,
        }
    }

    /// Today's spelling of a stored value, if that is another.
    pub fn apply(self, stored: &str) -> Option<String> {
        match self {
            Respelling::Scale => plain_whole_number(stored),
            Respelling::Wrapping => Some(stored.strip_circumfix("=\"", '"')?.into()),
        }
    }
}

/// A whole number as its plain digits, if it is written with a scale or an exponent.
#[inline]
pub fn plain_whole_number(text: &str) -> Option<String> {
    let is_number = text.starts_with(|first: char| first.is_ascii_digit() || first == '-');
    if !is_number || !text.contains(['.', 'e', 'E']) || text.parse::<f64>().is_err() {
        return None;
    }

    let number = Type::Numeric(None).canonical(text).ok()?;
    is_count(&number).then_some(number)
}
