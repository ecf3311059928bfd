//! Doubles. The canonical text is the shortest plain decimal that names the same double.

use std::fmt::Write;

use super::decimal::{NOT_A_NUMBER, write_decimal};
use super::notation::{DecimalMark, split_sign};
use crate::value::spelling::Invalid;

/// No double has more significant digits than this when it is written out exactly.
const EXACT_DIGITS: usize = 800;

/// This many significant digits tell any two doubles apart.
const DISTINGUISHING_DIGITS: usize = 17;

pub fn parse_double(text: &str, mark: DecimalMark, out: &mut String) -> Result<(), Invalid> {
    if let Some(name) = special_value(text) {
        out.push_str(name);
        return Ok(());
    }

    let mut plain = String::new();
    write_decimal(text, mark, &mut plain)?;
    let value: f64 = plain.parse().map_err(|_| NOT_A_NUMBER)?;

    let start = out.len();
    write!(out, "{value}").expect("writing to a string cannot fail");
    if out[start..] == plain || is_printing_of(value, &plain) {
        return Ok(());
    }

    Err(Invalid::from(
        "has more digits than a double holds, and nothing is rounded; declare the column as \
         numeric",
    ))
}

fn special_value(text: &str) -> Option<&'static str> {
    let (is_negative, word) = split_sign(text);

    if word.eq_ignore_ascii_case("nan") {
        Some("NaN")
    } else if word.eq_ignore_ascii_case("inf") || word.eq_ignore_ascii_case("infinity") {
        Some(if is_negative { "-Infinity" } else { "Infinity" })
    } else {
        None
    }
}

/// Whether `plain` is `value`, printed to as many digits as `plain` has. C's `%.17g` prints 0.1 as
/// `0.10000000000000001`, and nothing is lost by reading that as 0.1.
fn is_printing_of(value: f64, plain: &str) -> bool {
    let significant = plain.replace(['-', '.'], "").trim_matches('0').len();
    if !value.is_finite() || !(1..=EXACT_DIGITS).contains(&significant) {
        return false;
    }

    let scientific = format!("{value:.precision$e}", precision = significant - 1);
    let mut printed = String::new();
    if write_decimal(&scientific, DecimalMark::Point, &mut printed).is_ok() && printed == plain {
        return true;
    }

    // Printers disagree on a value that lies exactly halfway between two last digits. Either choice
    // names this double.
    significant <= DISTINGUISHING_DIGITS && lies_halfway(value, significant)
}

/// Whether all that follows the value's first `digits` digits is a 5.
fn lies_halfway(value: f64, digits: usize) -> bool {
    let exact = format!("{:.EXACT_DIGITS$e}", value.abs()).replace('.', "");

    exact
        .split_once('e')
        .is_some_and(|(mantissa, _)| mantissa[digits..].trim_end_matches('0') == "5")
}
