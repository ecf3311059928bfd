//! Writing a number in plain decimal: no grouping, no exponent, and no zeros that say nothing.

use super::notation::{DecimalMark, all_digits, is_group_spacer, leading_digit_count, split_sign};
use crate::value::spelling::Invalid;

/// The limits of `numeric`: <https://www.postgresql.org/docs/current/datatype-numeric.html>
const MOST_WHOLE_DIGITS: usize = 131_072;
const MOST_FRACTION_DIGITS: usize = 16_383;

pub const NOT_A_NUMBER: &str =
    "is not a number; correct it, list it under `null_values`, or declare the column as text";

/// How many digits a number needs, before and after the point.
#[derive(Clone, Copy)]
pub struct DigitCount {
    pub whole: usize,
    pub fraction: usize,
}

/// Appends a number in plain decimal.
#[inline]
pub fn write_decimal(
    text: &str,
    mark: DecimalMark,
    out: &mut String,
) -> Result<DigitCount, Invalid> {
    let (is_negative, magnitude) = split_sign(text);
    let (whole, rest) = magnitude.split_at(leading_digit_count(magnitude));

    if rest.is_empty() {
        return write_digits(is_negative, whole, "", out);
    }
    if let Some(fraction) = rest.strip_prefix(mark.symbol())
        && all_digits(fraction)
    {
        return write_digits(is_negative, whole, fraction, out);
    }

    write_grouped_or_scientific(is_negative, magnitude, mark, out)
}

/// For a number with thousands separators or an exponent.
fn write_grouped_or_scientific(
    is_negative: bool,
    magnitude: &str,
    mark: DecimalMark,
    out: &mut String,
) -> Result<DigitCount, Invalid> {
    let (mantissa, exponent) = magnitude.split_once(['e', 'E']).unwrap_or((magnitude, "0"));
    let exponent: i16 = exponent.parse().map_err(|_| NOT_A_NUMBER)?;

    let (whole, fraction) = mantissa.split_once(mark.symbol()).unwrap_or((mantissa, ""));
    let is_separator =
        |character: char| character == mark.thousands_separator() || is_group_spacer(character);
    let groups: Vec<&str> = whole.split(is_separator).collect();
    let mut digits = groups.concat() + fraction;

    let is_digit_or_mark = |byte: u8| matches!(byte, b'0'..=b'9' | b'.' | b',');
    if digits.is_empty() || !digits.bytes().all(is_digit_or_mark) {
        return Err(NOT_A_NUMBER.into());
    }
    if !is_well_grouped(&groups) || !all_digits(&digits) {
        return Err(Invalid::from(format!(
            "is not a number with `{}` as its decimal mark; correct it, or set `decimal`",
            mark.symbol()
        )));
    }

    let point = (digits.len() - fraction.len()) as isize + isize::from(exponent);
    let point = pad_to_point(&mut digits, point);
    let (whole, fraction) = digits.split_at(point);
    write_digits(is_negative, whole, fraction, out)
}

fn is_well_grouped(groups: &[&str]) -> bool {
    let [first, middle @ .., last] = groups else {
        return true;
    };

    let is_western = middle.iter().all(|group| group.len() == 3);
    // As in 12,34,567.
    let is_indian = first.len() < 3 && middle.iter().all(|group| group.len() == 2);

    (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && (is_western || is_indian)
        && last.len() == 3
}

/// An exponent may move the point past either end of the digits. This adds zeros up to there, and
/// returns where the point then stands.
fn pad_to_point(digits: &mut String, point: isize) -> usize {
    let distance = point.unsigned_abs();

    if point < 0 {
        digits.insert_str(0, &"0".repeat(distance));
        return 0;
    }

    digits.push_str(&"0".repeat(distance.saturating_sub(digits.len())));
    distance
}

#[inline]
fn write_digits(
    is_negative: bool,
    whole: &str,
    fraction: &str,
    out: &mut String,
) -> Result<DigitCount, Invalid> {
    if whole.is_empty() && fraction.is_empty() {
        return Err(NOT_A_NUMBER.into());
    }

    let whole = whole.trim_start_matches('0');
    let fraction = fraction.trim_end_matches('0');
    if whole.len() > MOST_WHOLE_DIGITS || fraction.len() > MOST_FRACTION_DIGITS {
        return Err("has more digits than PostgreSQL's numeric holds".into());
    }

    let is_zero = whole.is_empty() && fraction.is_empty();
    if is_negative && !is_zero {
        out.push('-');
    }
    out.push_str(if whole.is_empty() { "0" } else { whole });
    if !fraction.is_empty() {
        out.push('.');
        out.push_str(fraction);
    }

    Ok(DigitCount {
        whole: whole.len(),
        fraction: fraction.len(),
    })
}
