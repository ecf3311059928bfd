//! Lengths of time, as a model writes them.

use std::str::FromStr;

use super::calendar::{DAY, HOUR, MINUTE, SECOND};
use crate::error::quoted;

/// A length of time in microseconds. It is written as a number and a unit, such as `90d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub i64);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match parse_micros(text) {
            Some(micros) if micros > 0 => Ok(Span(micros)),
            _ => Err(format!(
                "{} is not a length of time; write a number and s, min, h, d or w, such as 90d",
                quoted(text)
            )),
        }
    }
}

fn parse_micros(text: &str) -> Option<i64> {
    let digit_count = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digit_count);

    let unit = match unit.trim() {
        "s" => SECOND,
        "min" => MINUTE,
        "h" => HOUR,
        "d" => DAY,
        "w" => 7 * DAY,
        _ => return None,
    };

    number.parse::<i64>().ok()?.checked_mul(unit)
}
