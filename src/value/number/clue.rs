//! Telling from a number whether its column has decimal points or decimal commas.

use super::notation::{all_digits, is_group_spacer, simplify, split_sign};
use crate::value::spelling::{Clue, Convention};

/// Judges by the number's last point or comma.
#[inline]
pub fn clue(text: &str) -> Clue {
    let text = &*simplify(text);
    let Some(position) = text.bytes().rposition(|byte| matches!(byte, b'.' | b',')) else {
        return Clue::Nothing;
    };

    let mark = text.as_bytes()[position];
    let (_, before) = split_sign(&text[..position]);
    let after = text[position + 1..].trim_end_matches('-');
    if !looks_like_number(before, after) {
        return Clue::Nothing;
    }

    if could_group_thousands(before, after) {
        return Clue::Ambiguous;
    }

    // A mark that stands twice groups thousands, so the other one is the decimal mark.
    let stands_twice = before.as_bytes().contains(&mark);
    match (mark, stands_twice) {
        (b'.', false) | (b',', true) => Clue::Shows(Convention::DecimalPoint),
        _ => Clue::Shows(Convention::DecimalComma),
    }
}

/// A text such as `n.a.` must not settle a column's convention.
fn looks_like_number(before: &str, after: &str) -> bool {
    let fits_before =
        |character: char| matches!(character, '0'..='9' | '.' | ',') || is_group_spacer(character);
    let fits_after = |byte: u8| matches!(byte, b'0'..=b'9' | b'e' | b'E' | b'+' | b'-');

    after.bytes().all(fits_after) && before.chars().all(fits_before)
}

/// True for the mark in `1,250`, but not for those in `0,250`, `1,25` and `1000,250`.
fn could_group_thousands(before: &str, after: &str) -> bool {
    after.len() == 3
        && all_digits(after)
        && (1..=3).contains(&before.len())
        && all_digits(before)
        && !before.starts_with('0')
}
