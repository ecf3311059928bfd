//! The spellings of a date that need no `format`.

use super::calendar::WrittenDate;
use super::cursor::{Cursor, value_of};
use crate::value::spelling::{Clue, Convention};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

const SHORTEST_MONTH_NAME: usize = 3;

/// What may stand between the parts of a date that names its month.
const GAP: &[u8; 5] = b" ,.-/";

/// Only dates such as `3/4/2024` and `3-4-2024` can have either the day or the month first.
#[inline]
pub fn clue(text: &str) -> Clue {
    match numbers_before_year(text) {
        Some((13..=31, 1..=12)) => Clue::Shows(Convention::DayFirst),
        Some((1..=12, 13..=31)) => Clue::Shows(Convention::MonthFirst),
        Some((first @ 1..=12, second @ 1..=12)) if first != second => Clue::Ambiguous,
        _ => Clue::Nothing,
    }
}

#[inline]
fn numbers_before_year(text: &str) -> Option<(u32, u32)> {
    let mut cursor = Cursor::new(text);

    let first = cursor.number(1..=2)?;
    cursor.one_of(b"/-")?;
    let second = cursor.number(1..=2)?;
    cursor.one_of(b"/-")?;
    cursor.number(4..=4)?;

    Some((first, second))
}

/// The digits that a date starts with tell its spelling.
#[inline]
pub fn read_date(cursor: &mut Cursor, convention: Option<Convention>) -> Option<WrittenDate> {
    let digits = cursor.digits();

    match digits.len() {
        0 => month_name_first(cursor),
        1 | 2 => year_last(cursor, value_of(digits), convention),
        4 => year_first(cursor, value_of(digits)),
        // East of Greenwich, the last hours of 9999 in UTC have a local date in the year 10000.
        5 if digits == b"10000" => year_first(cursor, value_of(digits)),
        8 => compact(digits),
        _ => None,
    }
}

/// `2024-01-31`, `2024/1/31` or `2024.01.31`.
#[inline]
fn year_first(cursor: &mut Cursor, year: u32) -> Option<WrittenDate> {
    let separator = cursor.one_of(b"-/.")?;
    let month = cursor.number(1..=2)?;
    cursor.one_of(&[separator])?;
    let day = cursor.number(1..=2)?;

    Some(WrittenDate { year, month, day })
}

/// `20240131`.
fn compact(digits: &[u8]) -> Option<WrittenDate> {
    let year = value_of(&digits[..4]);
    let month = value_of(&digits[4..6]);
    let day = value_of(&digits[6..]);

    // Any other year is more likely the day and month of DDMMYYYY.
    let is_likely = matches!(year, 1900..=2199 | 9999);
    is_likely.then_some(WrittenDate { year, month, day })
}

/// `January 31, 2024`.
fn month_name_first(cursor: &mut Cursor) -> Option<WrittenDate> {
    let month = month_name(cursor)?;
    let day = cursor.number(1..=2)?;
    cursor.skip(GAP);
    let year = cursor.number(4..=4)?;

    Some(WrittenDate { year, month, day })
}

/// `31 Jan 2024`, `31.01.2024`, `31/1/2024` or `1/31/2024`, after the `first` number.
fn year_last(
    cursor: &mut Cursor,
    first: u32,
    convention: Option<Convention>,
) -> Option<WrittenDate> {
    let separator = cursor.one_of(b".-/ ")?;
    cursor.skip(GAP);

    if cursor.peek()?.is_ascii_alphabetic() {
        return Some(WrittenDate {
            day: first,
            month: month_name(cursor)?,
            year: cursor.number(4..=4)?,
        });
    }

    let second = cursor.number(1..=2)?;
    cursor.one_of(&[separator])?;
    cursor.one_of(b" ");
    let year = cursor.number(4..=4)?;

    let (day, month) = match (separator, convention) {
        (b' ', _) => return None,
        // Whoever writes dots puts the day first.
        (b'.', _) | (_, Some(Convention::DayFirst)) => (first, second),
        (_, Some(Convention::MonthFirst)) => (second, first),
        _ if first == second => (first, second),
        _ => return None,
    };
    Some(WrittenDate { year, month, day })
}

/// Takes a month's English name, or a start of it, and the gap after it.
fn month_name(cursor: &mut Cursor) -> Option<u32> {
    let name = cursor.take_while(u8::is_ascii_alphabetic);
    if name.len() < SHORTEST_MONTH_NAME {
        return None;
    }

    let name = name.to_ascii_lowercase();
    let (number, _) = (1..)
        .zip(MONTHS)
        .find(|(_, month)| month.as_bytes().starts_with(&name))?;

    cursor.skip(GAP);
    Some(number)
}
