//! Numbers as digit strings, so that no length of them is rounded.

use std::borrow::Cow;
use std::fmt::Write;

use super::{Clue, Convention, Invalid, Type};

/// PostgreSQL's limits for `numeric`.
const MAX_WHOLE_DIGITS: usize = 131_072;
const MAX_FRACTION_DIGITS: usize = 16_383;

const NOT_A_NUMBER: &str = "is not a number; correct it, list it under `null_values`, or declare the column as text";

fn is_spacer(c: char) -> bool {
    matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’')
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|b| b.is_ascii_digit())
}

/// Whether it is negative, and the rest. Accounting systems put the minus last.
fn unsigned(text: &str) -> (bool, &str) {
    match text.strip_prefix(['-', '−']).or_else(|| text.strip_suffix('-')) {
        Some(rest) => (true, rest),
        None => (false, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// With a minus for an accountant's brackets, and ASCII for the full-width digits of East Asian keyboards.
fn plainly(text: &str) -> Cow<'_, str> {
    let narrow = |c: char| if ('＋'..='９').contains(&c) { char::from((c as u32 - 0xFEE0) as u8) } else { c };
    match text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        Some(inner) => std::iter::once('-').chain(inner.chars().map(narrow)).collect(),
        None if text.is_ascii() => text.into(),
        None => text.chars().map(narrow).collect(),
    }
}

#[inline]
pub(super) fn clue(text: &str, point_is_decimal: bool) -> Clue {
    let text = &*plainly(text);
    let Some(at) = text.bytes().rposition(|b| b == b'.' || b == b',') else { return Clue::Nothing };
    let (mark, before, after) = (text.as_bytes()[at], unsigned(&text[..at]).1, text[at + 1..].trim_end_matches('-'));
    if !after.bytes().all(|b| b.is_ascii_digit() || b"eE+-".contains(&b))
        || !before.chars().all(|c| c.is_ascii_digit() || c == '.' || c == ',' || is_spacer(c))
    {
        return Clue::Nothing;
    }
    let could_group = after.len() == 3
        && all_digits(after)
        && (1..=3).contains(&before.len())
        && all_digits(before)
        && !before.starts_with('0');
    if could_group && !(mark == b'.' && point_is_decimal) {
        return Clue::Ambiguous;
    }
    // A mark that stands twice groups thousands, so the other one is the decimal mark.
    let groups = before.as_bytes().contains(&mark);
    Clue::Shows(if (mark == b'.') != groups { Convention::DecimalPoint } else { Convention::DecimalComma })
}

#[inline]
pub(super) fn parse(ty: Type, text: &str, comma: bool, out: &mut String) -> Result<(), Invalid> {
    let text = &*plainly(text);
    if ty == Type::Double {
        return double(text, comma, out);
    }
    let start = out.len();
    let (whole, fraction) = decimal(text, comma, out)?;
    let canonical = &out[start..];
    match ty {
        Type::Integer | Type::Bigint if fraction > 0 => {
            Err("is not a whole number; declare the column as numeric".into())
        }
        Type::Integer if whole > 9 && canonical.parse::<i32>().is_err() => {
            Err("is too large for integer; declare the column as bigint".into())
        }
        Type::Bigint if whole > 18 && canonical.parse::<i64>().is_err() => {
            Err("is too large for bigint; declare the column as numeric".into())
        }
        Type::Numeric(Some((_, scale))) if fraction > scale.into() => {
            Err(format!("has more decimals than {ty} holds, and nothing is rounded; widen the type").into())
        }
        Type::Numeric(Some((precision, scale))) if whole > (precision - scale).into() => {
            Err(format!("is too large for {ty}; widen the type").into())
        }
        _ => Ok(()),
    }
}

/// The canonical start of digits with at most one point, if the number surely fits the type.
#[inline]
pub(super) fn usual(ty: Type, text: &str, has_point: impl Fn() -> bool) -> Option<&str> {
    let (most_whole, most_fraction) = match ty {
        Type::Integer => (9, 0),
        Type::Numeric(Some((precision, scale))) => (usize::from(precision - scale), usize::from(scale)),
        _ => (18, if ty == Type::Bigint { 0 } else { 18 }),
    };
    let whole = text.bytes().take_while(u8::is_ascii_digit).count();
    if !(1..=most_whole).contains(&whole) || (whole > 1 && text.starts_with('0')) {
        return None;
    }
    match &text.as_bytes()[whole..] {
        [] => Some(text),
        [b'.', fraction @ ..]
            if fraction.len() <= most_fraction && fraction.iter().all(u8::is_ascii_digit) && has_point() =>
        {
            Some(&text[..whole + fraction.iter().rposition(|&digit| digit != b'0').map_or(0, |last| last + 2)])
        }
        _ => None,
    }
}

/// Appends the number in plain decimal. Returns how many digits stand before and after the point.
#[inline]
pub(super) fn decimal(text: &str, comma: bool, out: &mut String) -> Result<(usize, usize), Invalid> {
    let (negative, text) = unsigned(text);
    let mark = if comma { b',' } else { b'.' };
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    match text.as_bytes().get(digits) {
        None => join(negative, text, "", out),
        Some(&b) if b == mark && all_digits(&text[digits + 1..]) => {
            join(negative, &text[..digits], &text[digits + 1..], out)
        }
        Some(_) => ornate(negative, text, comma, out),
    }
}

/// A number with thousands separators or an exponent.
fn ornate(negative: bool, text: &str, comma: bool, out: &mut String) -> Result<(usize, usize), Invalid> {
    let (mark, separator) = if comma { (',', '.') } else { ('.', ',') };
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i16 = exponent.parse().map_err(|_| NOT_A_NUMBER)?;
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let groups: Vec<&str> = whole.split(|c| c == separator || is_spacer(c)).collect();
    let mut digits = groups.concat() + fraction;
    let well_grouped = match groups[..] {
        // Indian numbers have groups of two in the middle.
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len())
                && !first.starts_with('0')
                && (middle.iter().all(|g| g.len() == 3) || (first.len() < 3 && middle.iter().all(|g| g.len() == 2)))
                && last.len() == 3
        }
        _ => true,
    };
    if digits.is_empty() || !all_digits(&digits.replace(['.', ','], "")) {
        return Err(NOT_A_NUMBER.into());
    }
    if !well_grouped || !all_digits(&digits) {
        return Err(format!("is not a number with `{mark}` as its decimal mark; correct it, or set `decimal`").into());
    }
    let point = (digits.len() - fraction.len()) as isize + isize::from(exponent);
    let point = usize::try_from(point).unwrap_or_else(|_| {
        digits.insert_str(0, &"0".repeat(point.unsigned_abs()));
        0
    });
    digits.push_str(&"0".repeat(point.saturating_sub(digits.len())));
    join(negative, &digits[..point], &digits[point..], out)
}

#[inline]
fn join(negative: bool, whole: &str, fraction: &str, out: &mut String) -> Result<(usize, usize), Invalid> {
    if whole.is_empty() && fraction.is_empty() {
        return Err(NOT_A_NUMBER.into());
    }
    let whole = &whole[whole.bytes().take_while(|&b| b == b'0').count()..];
    let fraction = &fraction[..fraction.len() - fraction.bytes().rev().take_while(|&b| b == b'0').count()];
    if whole.len() > MAX_WHOLE_DIGITS || fraction.len() > MAX_FRACTION_DIGITS {
        return Err("has more digits than PostgreSQL's numeric holds".into());
    }
    if negative && whole.len() + fraction.len() > 0 {
        out.push('-');
    }
    out.push_str(if whole.is_empty() { "0" } else { whole });
    if !fraction.is_empty() {
        out.push('.');
        out.push_str(fraction);
    }
    Ok((whole.len(), fraction.len()))
}

fn double(text: &str, comma: bool, out: &mut String) -> Result<(), Invalid> {
    let (negative, word) = unsigned(text);
    if word.eq_ignore_ascii_case("nan") {
        out.push_str("NaN");
    } else if word.eq_ignore_ascii_case("inf") || word.eq_ignore_ascii_case("infinity") {
        out.push_str(if negative { "-Infinity" } else { "Infinity" });
    } else {
        let mut plain = String::new();
        decimal(text, comma, &mut plain)?;
        let value: f64 = plain.parse().map_err(|_| NOT_A_NUMBER)?;
        let start = out.len();
        let _ = write!(out, "{value}");
        if out[start..] != plain && !prints_as(value, &plain) {
            return Err(
                "has more digits than a double holds, and nothing is rounded; declare the column as numeric".into()
            );
        }
    }
    Ok(())
}

/// Whether `plain` is `value` to as many digits as it has, as the `0.10000000000000001` of `%.17g` is 0.1.
fn prints_as(value: f64, plain: &str) -> bool {
    let significant = plain.replace(['-', '.'], "").trim_matches('0').len();
    let Some(precision) = significant.checked_sub(1).filter(|&p| p < 800 && value.is_finite()) else { return false };
    let mut printed = String::new();
    let rounded = decimal(&format!("{value:.precision$e}"), false, &mut printed).is_ok() && printed == plain;
    // Exactly halfway between two last digits, printers disagree; up to 17 digits, either names this double.
    let next = precision + 1;
    let exact = format!("{:.800e}", value.abs()).replace('.', "");
    let halfway = exact.split('e').next().is_some_and(|d| d[next..].trim_end_matches('0') == "5");
    rounded || (halfway && significant <= 17)
}

/// The sign, and the digits before and after the point, of a canonical number.
pub fn parts(canonical: &str) -> (bool, &str, &str) {
    let (negative, digits) = unsigned(canonical);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    (negative, whole, fraction)
}

pub(super) fn sort_key(canonical: &str, out: &mut Vec<u8>) {
    let (negative, whole, fraction) = parts(canonical);
    let length = if all_digits(whole) { whole.len() as u32 } else { u32::MAX };
    let flip = if negative { 0xFF } else { 0 };
    out.push(u8::from(!negative));
    let magnitude = length.to_be_bytes().into_iter().chain(whole.bytes()).chain(fraction.bytes()).chain([0]);
    out.extend(magnitude.map(|byte| byte ^ flip));
}
