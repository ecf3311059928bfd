//! Dates and times, as days and microseconds from 2000-01-01, like PostgreSQL's. Only this module uses chrono.

mod ldts;
mod read;

use chrono::{Datelike, NaiveDate};

pub use ldts::{Ldts, Span};
pub use read::check_format;
pub(super) use read::clue;

use super::{Invalid, Spelling, Type};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// From 1970-01-01 to 2000-01-01.
pub const UNIX_DAYS: i64 = 10_957;
const DAYS_FROM_CE: i32 = 730_120;

pub static UTC: jiff::tz::TimeZone = jiff::tz::TimeZone::UTC;

const OUT_OF_RANGE: &str = "lies outside the years 1 to 9999";

/// What a text says, before it is held against a type.
#[derive(Clone, Copy, Default)]
struct Moment {
    days: Option<i32>,
    micros: Option<i64>,
    /// Seconds east of UTC.
    offset: Option<i32>,
}

#[inline]
fn to_days(year: u32, month: u32, day: u32) -> Result<i32, Invalid> {
    if !(1..=9999).contains(&year) {
        return Err(OUT_OF_RANGE.into());
    }
    to_days_in_any_year(year, month, day)
}

/// The year 0 is 1 BC.
#[inline]
fn to_days_in_any_year(year: u32, month: u32, day: u32) -> Result<i32, Invalid> {
    let date = NaiveDate::from_ymd_opt(year as i32, month, day).ok_or("is not a day of the calendar")?;
    Ok(date.num_days_from_ce() - DAYS_FROM_CE)
}

fn to_date(days: i64) -> Option<NaiveDate> {
    let date = NaiveDate::from_num_days_from_ce_opt(i32::try_from(days).ok()?.checked_add(DAYS_FROM_CE)?)?;
    (1..=9999).contains(&date.year()).then_some(date)
}

#[inline]
pub(super) fn parse(ty: Type, text: &str, spelling: Spelling, out: &mut String) -> Result<(), Invalid> {
    if ty != Type::Time && matches!(text, "infinity" | "-infinity") {
        out.push_str(text);
        return Ok(());
    }
    let moment = read::moment(ty, text, spelling)?;
    if moment.offset.is_some() && ty != Type::Timestamptz {
        return Err(format!("names a time zone, which a {ty} would lose; declare the column as timestamptz").into());
    }
    let micros = moment.micros.unwrap_or(0);
    let local = i64::from(moment.days.unwrap_or(0)) * DAY + micros;
    let value = match (ty, moment.offset, spelling.zone) {
        (Type::Time, ..) if moment.days.is_some() => return Err("has a date; declare the column as timestamp".into()),
        (Type::Date, ..) if micros != 0 => {
            return Err("has a time of day, which a date would lose; declare the column as timestamp".into());
        }
        (Type::Timestamptz, Some(offset), _) => local - i64::from(offset) * SECOND,
        (Type::Timestamptz, None, Some(zone)) => local - offset_at_local(local, zone)?,
        (Type::Timestamptz, None, None) => {
            return Err("names no time zone; set the source's `timezone`, such as UTC or Europe/Berlin".into());
        }
        _ => local,
    };
    write(ty, value, out)
}

/// Appends `2024-01-31` as a date, or `2024-01-31 18:00:00` as a timestamp.
#[inline]
pub(super) fn usual(ty: Type, text: &str, out: &mut String) -> Option<()> {
    let [days, time] = iso(text.as_bytes())
        .filter(|_| text.len() == if ty == Type::Date { 10 } else { 19 })
        .map(|_| [&text[..10], text.get(11..).unwrap_or_default()])?;
    out.push_str(days);
    if ty != Type::Date {
        out.push('T');
        out.push_str(time);
    }
    Some(())
}

/// The microseconds from 2000-01-01 of a date or a whole second in ISO 8601, which need no search for their parts.
#[inline]
fn iso(text: &[u8]) -> Option<i64> {
    let pair = |high: u8, low: u8| {
        (high.is_ascii_digit() && low.is_ascii_digit()).then(|| u32::from((high - b'0') * 10 + (low - b'0')))
    };
    let &[y1, y2, y3, y4, b'-', m1, m2, b'-', d1, d2, ref time @ ..] = text else { return None };
    let days = to_days(100 * pair(y1, y2)? + pair(y3, y4)?, pair(m1, m2)?, pair(d1, d2)?).ok()?;
    let seconds = match *time {
        [] => 0,
        [b' ' | b'T', h1, h2, b':', m1 @ b'0'..=b'5', m2, b':', s1 @ b'0'..=b'5', s2] => {
            3600 * pair(h1, h2).filter(|&hour| hour < 24)? + 60 * pair(m1, m2)? + pair(s1, s2)?
        }
        _ => return None,
    };
    Some(i64::from(days) * DAY + i64::from(seconds) * SECOND)
}

fn offset_at_local(local: i64, zone: &jiff::tz::TimeZone) -> Result<i64, Invalid> {
    use jiff::tz::AmbiguousOffset;
    let civil = jiff::civil::date(2000, 1, 1).at(0, 0, 0, 0).checked_add(jiff::SignedDuration::from_micros(local));
    match zone.to_ambiguous_timestamp(civil.map_err(|_| OUT_OF_RANGE)?).offset() {
        AmbiguousOffset::Unambiguous { offset } => Ok(i64::from(offset.seconds()) * SECOND),
        AmbiguousOffset::Gap { .. } => Err("does not exist in the source's time zone: the clocks skip it".into()),
        AmbiguousOffset::Fold { .. } => Err("comes twice in the source's time zone; deliver it with its offset".into()),
    }
}

/// Appends the canonical text of `micros` from 2000-01-01, or for a `time` from midnight.
#[inline]
pub fn write(ty: Type, micros: i64, out: &mut String) -> Result<(), Invalid> {
    let mut text = *b"0000-00-00T00:00:00.000000";
    let mut put = |end: usize, mut value: i64| {
        for digit in text[..end].iter_mut().rev() {
            if value == 0 {
                break;
            }
            *digit += (value % 10) as u8;
            value /= 10;
        }
    };
    let clock = if ty == Type::Time { micros } else { micros.rem_euclid(DAY) };
    if ty != Type::Time {
        let date = to_date(micros.div_euclid(DAY)).ok_or(OUT_OF_RANGE)?;
        put(4, date.year().into());
        put(7, date.month().into());
        put(10, date.day().into());
    } else if !(0..=DAY).contains(&clock) {
        return Err("is not a time of day".into());
    }
    let seconds = clock / SECOND;
    put(13, seconds / 3600);
    put(16, seconds / 60 % 60);
    put(19, seconds % 60);
    put(26, clock % SECOND);
    let end = match ty {
        Type::Date => 10,
        _ if clock % SECOND == 0 => 19,
        _ => 26 - text.iter().rev().take_while(|&&b| b == b'0').count(),
    };
    out.push_str(std::str::from_utf8(&text[if ty == Type::Time { 11 } else { 0 }..end]).unwrap_or_default());
    if ty == Type::Timestamptz {
        out.push('Z');
    }
    Ok(())
}

/// The days from 2000-01-01 of a canonical date.
pub fn days(canonical: &str) -> Option<i32> {
    match canonical {
        "infinity" => Some(i32::MAX),
        "-infinity" => Some(i32::MIN),
        _ => read::moment(Type::Date, canonical, Spelling::default()).ok()?.days,
    }
}

/// The inverse of [`write`].
#[inline]
pub fn micros(ty: Type, canonical: &str) -> Option<i64> {
    match canonical {
        "infinity" => Some(i64::MAX),
        "-infinity" => Some(i64::MIN),
        _ => iso(canonical.trim_end_matches('Z').as_bytes()).or_else(|| {
            let moment = read::moment(ty, canonical, Spelling::default()).ok()?;
            Some(i64::from(moment.days.unwrap_or(0)) * DAY + moment.micros.unwrap_or(0))
        }),
    }
}
