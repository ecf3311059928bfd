//! Reading a number, and holding it to its type's range.

use super::decimal::{DigitCount, write_decimal};
use super::double::parse_double;
use super::notation::{DecimalMark, leading_digit_count, simplify};
use crate::value::spelling::Invalid;
use crate::value::types::Type;

/// Any number of this many digits fits the type. Some that have one more do too.
const SAFE_INTEGER_DIGITS: usize = 9;
const SAFE_BIGINT_DIGITS: usize = 18;

/// How many digits the shortcut takes on either side of an unconstrained numeric's point.
const USUAL_NUMERIC_DIGITS: usize = 18;

/// Appends a number's canonical text.
#[inline]
pub fn parse(ty: Type, text: &str, mark: DecimalMark, out: &mut String) -> Result<(), Invalid> {
    let text = &*simplify(text);
    if ty == Type::Double {
        return parse_double(text, mark, out);
    }

    let start = out.len();
    let digits = write_decimal(text, mark, out)?;
    check_range(ty, &out[start..], digits)
}

#[inline]
fn check_range(ty: Type, canonical: &str, digits: DigitCount) -> Result<(), Invalid> {
    let DigitCount { whole, fraction } = digits;

    match ty {
        Type::Integer | Type::Bigint if fraction > 0 => {
            Err("is not a whole number; declare the column as numeric".into())
        }
        Type::Integer if whole > SAFE_INTEGER_DIGITS && canonical.parse::<i32>().is_err() => {
            Err("is too large for integer; declare the column as bigint".into())
        }
        Type::Bigint if whole > SAFE_BIGINT_DIGITS && canonical.parse::<i64>().is_err() => {
            Err("is too large for bigint; declare the column as numeric".into())
        }
        Type::Numeric(Some((_, scale))) if fraction > scale.into() => Err(Invalid::from(format!(
            "has more decimals than {ty} holds, and nothing is rounded; widen the type, or set \
             the column's `round`"
        ))),
        Type::Numeric(Some((precision, scale))) if whole > (precision - scale).into() => {
            Err(format!("is too large for {ty}; widen the type").into())
        }
        _ => Ok(()),
    }
}

/// The shortcut for digits with at most one point that surely fit the type. Their canonical text is
/// a start of `text`, so nothing needs to be copied.
#[inline]
pub fn usual(ty: Type, text: &str, has_point: impl Fn() -> bool) -> Option<&str> {
    let limit = surely_fitting(ty);

    let whole = leading_digit_count(text);
    let has_leading_zero = whole > 1 && text.starts_with('0');
    if !(1..=limit.whole).contains(&whole) || has_leading_zero {
        return None;
    }

    let fraction = match &text.as_bytes()[whole..] {
        [] => return Some(text),
        [b'.', fraction @ ..] => fraction,
        _ => return None,
    };
    if fraction.len() > limit.fraction || !fraction.iter().all(u8::is_ascii_digit) || !has_point() {
        return None;
    }

    // Zeros at the end go, and so does a point with nothing else behind it.
    let fraction_start = whole + 1;
    match fraction.iter().rposition(|&digit| digit != b'0') {
        Some(last_needed) => Some(&text[..=fraction_start + last_needed]),
        None => Some(&text[..whole]),
    }
}

#[inline]
fn surely_fitting(ty: Type) -> DigitCount {
    let (whole, fraction) = match ty {
        Type::Integer => (SAFE_INTEGER_DIGITS, 0),
        Type::Bigint => (SAFE_BIGINT_DIGITS, 0),
        Type::Numeric(Some((precision, scale))) => ((precision - scale).into(), scale.into()),
        _ => (USUAL_NUMERIC_DIGITS, USUAL_NUMERIC_DIGITS),
    };

    DigitCount { whole, fraction }
}
