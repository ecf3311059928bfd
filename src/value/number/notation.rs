//! The signs and marks that numbers are written with.

use std::borrow::Cow;

use bigdecimal::BigDecimal;

/// From a full-width character of East Asian keyboards down to its ASCII twin.
const FULL_WIDTH_OFFSET: u32 = '０' as u32 - '0' as u32;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    #[inline]
    pub fn symbol(self) -> char {
        match self {
            DecimalMark::Point => '.',
            DecimalMark::Comma => ',',
        }
    }

    /// The other of the two marks groups thousands.
    pub fn thousands_separator(self) -> char {
        match self {
            DecimalMark::Point => ',',
            DecimalMark::Comma => '.',
        }
    }
}

/// Spaces and apostrophes group thousands under either decimal mark.
pub fn is_group_spacer(character: char) -> bool {
    matches!(
        character,
        ' ' | '\u{a0}' | '\u{202f}' | '\u{2009}' | '\'' | '’'
    )
}

/// Whether two texts are the same, or plain numbers that differ only in their zeros, as `14` and `14.00` do.
pub fn is_same_amount(one: &str, other: &str) -> bool {
    match (one.parse::<BigDecimal>(), other.parse::<BigDecimal>()) {
        (Ok(one), Ok(other)) => one == other,
        _ => one == other,
    }
}

#[inline]
pub fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[inline]
pub fn leading_digit_count(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Whether a number is negative, and its text without the sign.
pub fn split_sign(text: &str) -> (bool, &str) {
    if let Some(magnitude) = text.strip_prefix(['-', '−']) {
        return (true, magnitude);
    }

    // Accounting systems put the minus last.
    if let Some(magnitude) = text.strip_suffix('-') {
        return (true, magnitude);
    }

    (false, text.trim_prefix('+'))
}

/// Whether a canonical number is negative, and its digits before and after the point.
pub fn parts(canonical: &str) -> (bool, &str, &str) {
    let (is_negative, digits) = split_sign(canonical);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));

    (is_negative, whole, fraction)
}

/// Puts a minus for an accountant's brackets, and ASCII for full-width digits and signs.
pub fn simplify(text: &str) -> Cow<'_, str> {
    if let Some(inside) = text.strip_circumfix('(', ')') {
        let minus = std::iter::once('-');
        return minus.chain(inside.chars().map(narrow)).collect();
    }

    if text.is_ascii() {
        Cow::Borrowed(text)
    } else {
        text.chars().map(narrow).collect()
    }
}

fn narrow(character: char) -> char {
    match character {
        '＋'..='９' => char::from((u32::from(character) - FULL_WIDTH_OFFSET) as u8),
        _ => character,
    }
}
