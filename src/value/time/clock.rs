//! The spellings of a time of day, and of an offset from UTC.

use super::calendar::{DAY, time_of_day};
use super::cursor::{Cursor, value_of};
use crate::value::spelling::Invalid;

pub const NOT_A_TIME: &str =
    "is not a time of day, such as 13:45 or 13:45:30; correct it, or set the column's `format`";

pub const TOO_FINE: &str = "is finer than the microsecond that PostgreSQL keeps, and nothing is \
                            rounded; set the column's `round`, or declare it as text";

const MICROSECOND_DIGITS: usize = 6;

/// PostgreSQL takes no larger offset than 15:59:59.
const LARGEST_OFFSET_HOURS: u32 = 15;

/// Reads `13:45`, `13:45:30.25` or `1:45 pm`, as microseconds from midnight. `24:00` is allowed.
#[inline]
pub fn read_time(cursor: &mut Cursor) -> Result<i64, Invalid> {
    let hour = cursor.number(1..=2).ok_or(NOT_A_TIME)?;
    cursor.one_of(b":").ok_or(NOT_A_TIME)?;
    let minute = cursor.number(2..=2).ok_or(NOT_A_TIME)?;

    let mut second = 0;
    let mut fraction = 0;
    if cursor.one_of(b":").is_some() {
        second = cursor.number(2..=2).ok_or(NOT_A_TIME)?;
        if cursor.one_of(b".,").is_some() {
            fraction = read_fraction(cursor)?;
        }
    }

    let hour = apply_am_or_pm(cursor, hour).ok_or(NOT_A_TIME)?;
    let micros = time_of_day(hour, minute, second) + i64::from(fraction);
    if minute >= 60 || second >= 60 || micros > DAY {
        return Err(NOT_A_TIME.into());
    }
    Ok(micros)
}

/// The fraction of a second, in microseconds.
#[inline]
fn read_fraction(cursor: &mut Cursor) -> Result<u32, Invalid> {
    let digits = cursor.digits();
    let (kept, finer) = digits.split_at(digits.len().min(MICROSECOND_DIGITS));
    if finer.iter().any(|&digit| digit != b'0') {
        return Err(TOO_FINE.into());
    }

    let missing_digits = (MICROSECOND_DIGITS - kept.len()) as u32;
    Ok(value_of(kept) * 10u32.pow(missing_digits))
}

/// The hour on a clock of 24 hours. `None` for the likes of `13:00 pm`.
#[inline]
fn apply_am_or_pm(cursor: &mut Cursor, hour: u32) -> Option<u32> {
    if cursor.is_at_end() {
        return Some(hour);
    }

    cursor.skip(b" ");
    let start_of_half_day = if cursor.word("pm") {
        12
    } else if cursor.word("am") {
        0
    } else {
        return Some(hour);
    };

    let is_on_dial = (1..=12).contains(&hour);
    is_on_dial.then_some(start_of_half_day + hour % 12)
}

/// Reads `Z`, `UTC`, `+01`, `+0100` or `+01:00`, as seconds east of UTC.
pub fn read_offset(cursor: &mut Cursor) -> Option<i32> {
    cursor.skip(b" ");
    if cursor.word("z") || cursor.word("utc") || cursor.word("gmt") {
        return Some(0);
    }

    let is_west = cursor.one_of(b"+-")? == b'-';
    let digits = cursor.digits();
    let (hours, minutes, seconds) = match digits.len() {
        1 | 2 => (value_of(digits), next_part(cursor)?, next_part(cursor)?),
        4 => (value_of(&digits[..2]), value_of(&digits[2..]), 0),
        _ => return None,
    };
    if hours > LARGEST_OFFSET_HOURS || minutes >= 60 || seconds >= 60 {
        return None;
    }

    let offset = (hours * 3600 + minutes * 60 + seconds).cast_signed();
    Some(if is_west { -offset } else { offset })
}

/// The minutes or the seconds of an offset, which are zero if they are left out.
fn next_part(cursor: &mut Cursor) -> Option<u32> {
    match cursor.one_of(b":") {
        Some(_) => cursor.number(2..=2),
        None => Some(0),
    }
}
