//! How often a source delivers.

use std::str::FromStr;

use crate::value::time::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rhythm {
    Every(Span),
    /// Monday to Friday, in UTC.
    Weekday,
}

impl FromStr for Rhythm {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "weekday" {
            return Ok(Rhythm::Weekday);
        }

        text.parse()
            .map(Rhythm::Every)
            .map_err(|why| format!("{why}, or weekday"))
    }
}
