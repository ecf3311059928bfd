//! The canonical text of dates and times, which is ISO 8601: `2024-01-31T18:00:00.25Z`.

use std::ops::Range;

use chrono::Datelike;

use super::calendar::{DAY, OUT_OF_RANGE, SECOND, WrittenDate, date_of, time_of_day};
use super::read::read_moment;
use crate::value::spelling::{Invalid, Spelling};
use crate::value::types::Type;

/// The longest text without its zone, and where each part lies in it.
const TEMPLATE: [u8; 26] = *b"0000-00-00T00:00:00.000000";
const YEAR: Range<usize> = 0..4;
const MONTH: Range<usize> = 5..7;
const DAY_OF_MONTH: Range<usize> = 8..10;
const HOURS: Range<usize> = 11..13;
const MINUTES: Range<usize> = 14..16;
const SECONDS: Range<usize> = 17..19;
const FRACTION: Range<usize> = 20..26;

const DATE_LENGTH: usize = DAY_OF_MONTH.end;
const WHOLE_SECOND_LENGTH: usize = SECONDS.end;

/// Appends the canonical text of `micros` from 2000-01-01, or for a `time` from midnight.
#[inline]
pub fn write(ty: Type, micros: i64, out: &mut String) -> Result<(), Invalid> {
    let mut text = TEMPLATE;

    let shown = match ty {
        Type::Date => {
            put_date(&mut text, micros)?;
            0..DATE_LENGTH
        }
        Type::Time if !(0..=DAY).contains(&micros) => return Err("is not a time of day".into()),
        Type::Time => HOURS.start..put_time(&mut text, micros),
        _ => {
            put_date(&mut text, micros)?;
            0..put_time(&mut text, micros.rem_euclid(DAY))
        }
    };

    out.push_str(std::str::from_utf8(&text[shown]).expect("the template holds only ASCII"));
    if ty == Type::Timestamptz {
        out.push('Z');
    }
    Ok(())
}

/// Writes a time that may be negative or longer than a day, as MySQL spells those: `-838:59:59`.
pub fn write_duration(micros: i64) -> String {
    let sign = if micros < 0 { "-" } else { "" };
    let seconds = (micros / SECOND).abs();
    let hours = seconds / 3600;
    let mut text = format!(
        "{sign}{hours:02}:{:02}:{:02}",
        seconds / 60 % 60,
        seconds % 60
    );

    let fraction = (micros % SECOND).abs();
    if fraction != 0 {
        text += &format!(".{fraction:06}");
    }
    text
}

#[inline]
fn put_date(text: &mut [u8; TEMPLATE.len()], micros: i64) -> Result<(), Invalid> {
    let date = date_of(micros).ok_or(OUT_OF_RANGE)?;

    put_number(&mut text[YEAR], date.year().into());
    put_number(&mut text[MONTH], date.month().into());
    put_number(&mut text[DAY_OF_MONTH], date.day().into());
    Ok(())
}

/// Returns where the time ends, which is before any zeros at the end of its fraction.
#[inline]
fn put_time(text: &mut [u8; TEMPLATE.len()], micros_of_day: i64) -> usize {
    let seconds = micros_of_day / SECOND;
    put_number(&mut text[HOURS], seconds / 3600);
    put_number(&mut text[MINUTES], seconds / 60 % 60);
    put_number(&mut text[SECONDS], seconds % 60);

    let fraction = micros_of_day % SECOND;
    if fraction == 0 {
        return WHOLE_SECOND_LENGTH;
    }

    put_number(&mut text[FRACTION], fraction);
    let zeros = text.iter().rev().take_while(|&&digit| digit == b'0');
    FRACTION.end - zeros.count()
}

#[inline]
fn put_number(digits: &mut [u8], mut number: i64) {
    for digit in digits.iter_mut().rev() {
        *digit = b'0' + (number % 10) as u8;
        number /= 10;
    }
}

/// The shortcut for a date such as `2024-01-31`, or a timestamp such as `2024-01-31 18:00:00`. It
/// appends the canonical text, or for any other spelling nothing.
#[inline]
pub fn usual(ty: Type, text: &str, out: &mut String) -> Option<()> {
    let usual_length = match ty {
        Type::Date => DATE_LENGTH,
        _ => WHOLE_SECOND_LENGTH,
    };
    if text.len() != usual_length {
        return None;
    }

    // The text is nearly canonical, so it needs only to be checked.
    read_fixed_width(text.as_bytes())?;

    out.push_str(&text[..DATE_LENGTH]);
    if ty != Type::Date {
        out.push('T');
        out.push_str(&text[HOURS.start..]);
    }
    Some(())
}

/// The days from 2000-01-01 of a canonical date. The infinities are PostgreSQL's.
pub fn days(canonical: &str) -> Option<i32> {
    match canonical {
        "infinity" => return Some(i32::MAX),
        "-infinity" => return Some(i32::MIN),
        _ => {}
    }

    let moment = read_moment(Type::Date, canonical, Spelling::default()).ok()?;
    moment.days
}

/// The inverse of [`write()`]. The infinities are PostgreSQL's.
#[inline]
pub fn micros(ty: Type, canonical: &str) -> Option<i64> {
    match canonical {
        "infinity" => return Some(i64::MAX),
        "-infinity" => return Some(i64::MIN),
        _ => {}
    }

    if let Some(micros) = read_fixed_width(canonical.trim_end_matches('Z').as_bytes()) {
        return Some(micros);
    }

    let moment = read_moment(ty, canonical, Spelling::default()).ok()?;
    Some(moment.local())
}

/// The microseconds from 2000-01-01 of a date or a whole second whose parts lie as in the template,
/// and so need no search.
#[inline]
fn read_fixed_width(text: &[u8]) -> Option<i64> {
    match text.len() {
        DATE_LENGTH => fixed_width_date(text),
        WHOLE_SECOND_LENGTH => Some(fixed_width_date(text)? + fixed_width_time(text)?),
        _ => None,
    }
}

#[inline]
fn fixed_width_date(text: &[u8]) -> Option<i64> {
    if text[YEAR.end] != b'-' || text[MONTH.end] != b'-' {
        return None;
    }

    let date = WrittenDate {
        year: number(&text[YEAR])?,
        month: number(&text[MONTH])?,
        day: number(&text[DAY_OF_MONTH])?,
    };
    Some(i64::from(date.days().ok()?) * DAY)
}

#[inline]
fn fixed_width_time(text: &[u8]) -> Option<i64> {
    let follows_date = matches!(text[DATE_LENGTH], b' ' | b'T');
    if !follows_date || text[HOURS.end] != b':' || text[MINUTES.end] != b':' {
        return None;
    }

    let hour = number(&text[HOURS])?;
    let minute = number(&text[MINUTES])?;
    let second = number(&text[SECONDS])?;
    if hour >= 24 || minute >= 60 || second >= 60 {
        return None;
    }

    Some(time_of_day(hour, minute, second))
}

#[inline]
fn number(digits: &[u8]) -> Option<u32> {
    let mut value = 0;

    for digit in digits {
        if !digit.is_ascii_digit() {
            return None;
        }
        value = value * 10 + u32::from(digit - b'0');
    }

    Some(value)
}
