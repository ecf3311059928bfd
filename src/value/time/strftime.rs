//! Reading by a model's `format`: <https://docs.rs/chrono/latest/chrono/format/strftime/>

use std::fmt::Display;

use chrono::Datelike;
use chrono::format::{Item, Numeric, Parsed, StrftimeItems, parse_and_remainder};

use super::calendar::{DAY, OUT_OF_RANGE, SECOND, UNIX_DAYS, WrittenDate, time_of_day};
use super::clock::{NOT_A_TIME, TOO_FINE};
use super::cursor::Cursor;
use super::epoch::EpochUnit;
use super::moment::Moment;
use crate::value::spelling::{Convention, Invalid};
use crate::value::types::Type;

const SECONDS_PER_DAY: i64 = DAY / SECOND;

/// Far more seconds than the calendar has, and few enough for their microseconds to fit an `i64`.
const FARTHEST_SECONDS: u64 = 1 << 40;

const NANOS_PER_MICRO: u32 = 1000;
const NANOSECOND_DIGITS: usize = 9;

const HOUR_SPECIFIERS: [&str; 6] = ["%H", "%I", "%k", "%l", "%-H", "%-I"];

/// Refuses a pattern that is no strftime pattern, or that is likely to misread.
pub fn check_format(format: &str) -> Result<(), String> {
    if EpochUnit::of_format(format).is_some() {
        return Ok(());
    }

    let is_malformed = StrftimeItems::new(format).any(|item| item == Item::Error);
    let has_hour = HOUR_SPECIFIERS.iter().any(|hour| format.contains(hour));

    let advice = if is_malformed || !format.contains('%') {
        "write it as for strftime, such as \"%d/%m/%Y %H:%M\", or for a number as epoch_days, \
         epoch_s, epoch_ms, epoch_us or epoch_ns"
    } else if format.contains("%f") {
        "for a fraction of a second write `%S%.f`"
    } else if format.contains("%Z") {
        "names of zones are ambiguous; use `%z`, or set `timezone`"
    } else if format.contains("%M") && !has_hour {
        "`%M` is the minute, and the month is `%m`"
    } else {
        return Ok(());
    };

    Err(format!("`{format}` is no usable date format; {advice}"))
}

/// Whether a pattern has the day or the month first. One that starts with the year has neither.
pub fn convention_of(format: &str) -> Option<Convention> {
    let first_number = StrftimeItems::new(format).find_map(|item| match item {
        Item::Numeric(part, _) => Some(part),
        _ => None,
    });

    match first_number? {
        Numeric::Day => Some(Convention::DayFirst),
        Numeric::Month => Some(Convention::MonthFirst),
        _ => None,
    }
}

pub fn with_day_and_month_swapped(format: &str) -> String {
    let around_days: Vec<String> = format
        .split("%d")
        .map(|part| part.replace("%m", "%d"))
        .collect();

    around_days.join("%m")
}

/// Reads what the pattern covers, and returns a cursor at the rest.
pub fn read_by_format<'a>(
    ty: Type,
    text: &'a str,
    format: &str,
) -> Result<(Moment, Cursor<'a>), Invalid> {
    let mut parsed = Parsed::new();
    let rest = parse_and_remainder(&mut parsed, text, StrftimeItems::new(format))
        .map_err(|error| mismatch(format, error))?;

    let mut moment = match parsed.timestamp() {
        Some(seconds) => from_unix_seconds(ty, seconds)?,
        None => Moment {
            days: match ty {
                Type::Time => None,
                _ => Some(days(&parsed, text, format)?),
            },
            micros: whole_seconds_of_day(&parsed, format)?,
            offset: parsed.offset(),
        },
    };

    if let Some(nanos) = parsed.nanosecond() {
        if nanos % NANOS_PER_MICRO != 0 || is_finer_than_nanos(text) {
            return Err(TOO_FINE.into());
        }
        if let Some(micros) = &mut moment.micros {
            *micros += i64::from(nanos / NANOS_PER_MICRO);
        }
    }

    Ok((moment, Cursor::new(rest)))
}

/// `%s` counts in UTC.
fn from_unix_seconds(ty: Type, unix_seconds: i64) -> Result<Moment, Invalid> {
    let seconds = unix_seconds.saturating_sub(UNIX_DAYS * SECONDS_PER_DAY);
    if seconds.unsigned_abs() >= FARTHEST_SECONDS {
        return Err(OUT_OF_RANGE.into());
    }

    Ok(Moment {
        days: Some(seconds.div_euclid(SECONDS_PER_DAY) as i32),
        micros: Some(seconds.rem_euclid(SECONDS_PER_DAY) * SECOND),
        offset: (ty == Type::Timestamptz).then_some(0),
    })
}

fn days(parsed: &Parsed, text: &str, format: &str) -> Result<i32, Invalid> {
    let date = parsed
        .to_naive_date()
        .map_err(|error| mismatch(format, error))?;

    // chrono lets %Y take the `24` of `3/4/24` for the year 24.
    if date.year() < 1000 && !text.contains(&format!("{:04}", date.year())) {
        return Err(mismatch(format, "a year of two digits is %y"));
    }

    let written = WrittenDate {
        year: date.year().cast_unsigned(),
        month: date.month(),
        day: date.day(),
    };
    written.days()
}

/// In microseconds, if the pattern has an hour.
fn whole_seconds_of_day(parsed: &Parsed, format: &str) -> Result<Option<i64>, Invalid> {
    let Some(hour_on_dial) = parsed.hour_mod_12() else {
        return Ok(None);
    };
    let Some(half_days) = parsed.hour_div_12() else {
        return Err(mismatch(format, "%I needs %p"));
    };

    // A pattern may stop at the hour, or at the minute.
    let minute = parsed.minute().unwrap_or(0);
    let second = parsed.second().unwrap_or(0);

    // chrono allows a leap second, which PostgreSQL cannot store.
    if second >= 60 {
        return Err(NOT_A_TIME.into());
    }

    let hour = 12 * half_days + hour_on_dial;
    Ok(Some(time_of_day(hour, minute, second)))
}

/// chrono drops a fraction's digits past the ninth without a word.
fn is_finer_than_nanos(text: &str) -> bool {
    let Some((_, fraction)) = text.rsplit_once('.') else {
        return false;
    };

    let digits = fraction.bytes().take_while(u8::is_ascii_digit);
    digits.skip(NANOSECOND_DIGITS).any(|digit| digit != b'0')
}

fn mismatch(format: &str, why: impl Display) -> Invalid {
    format!("does not fit the format `{format}` ({why})").into()
}
