//! The spellings of dates and times that need no setting, and strftime patterns for the rest.

use chrono::Datelike;
use chrono::format::{Item, Parsed, StrftimeItems};

use super::{DAY, Moment, OUT_OF_RANGE, SECOND, to_days, to_days_in_any_year};
use crate::value::{Clue, Convention, Invalid, Spelling, Type};

const NOT_A_DATE: &str = "is not a date in a form that explains itself, such as 2024-01-31 or 31.01.2024; correct it, or set the column's `format`";
const NOT_A_TIME: &str = "is not a time of day, such as 13:45 or 13:45:30; correct it, or set the column's `format`";
const TOO_FINE: &str =
    "is finer than the microsecond that PostgreSQL keeps, and nothing is rounded; declare the column as text";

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

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    fn run(&mut self, keep: impl Fn(&u8) -> bool) -> &'a [u8] {
        let (run, rest) = self.0.split_at(self.0.iter().take_while(|b| keep(b)).count());
        self.0 = rest;
        run
    }

    /// A run of digits, if its length is in `min..=max`.
    #[inline]
    fn number(&mut self, min: usize, max: usize) -> Option<u32> {
        let digits = self.run(u8::is_ascii_digit);
        (min..=max).contains(&digits.len()).then(|| value(digits))
    }

    #[inline]
    fn eat(&mut self, any: &[u8]) -> Option<u8> {
        let byte = *self.0.first().filter(|b| any.iter().any(|a| a == *b))?;
        self.0 = &self.0[1..];
        Some(byte)
    }

    fn word(&mut self, word: &str) -> bool {
        let found = self.0.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word.as_bytes()));
        self.0 = &self.0[if found { word.len() } else { 0 }..];
        found
    }

    fn gap(&mut self) {
        self.run(|b| b" ,.-/".contains(b));
    }

    fn month(&mut self) -> Option<u32> {
        let name = self.run(u8::is_ascii_alphabetic).to_ascii_lowercase();
        let month = MONTHS.iter().position(|month| name.len() >= 3 && month.as_bytes().starts_with(&name))?;
        self.gap();
        Some(month as u32 + 1)
    }
}

#[inline]
fn value(digits: &[u8]) -> u32 {
    digits.iter().fold(0, |n, b| n * 10 + u32::from(b - b'0'))
}

/// Only `3/4/2024` and `3-4-2024` have two orders.
#[inline]
pub fn clue(text: &str) -> Clue {
    let mut cursor = Cursor(text.as_bytes());
    let mut pair = || {
        let first = cursor.number(1, 2)?;
        cursor.eat(b"/-")?;
        let second = cursor.number(1, 2)?;
        cursor.eat(b"/-")?;
        cursor.number(4, 4).map(|_| (first, second))
    };
    match pair() {
        Some((13..=31, 1..=12)) => Clue::Shows(Convention::DayFirst),
        Some((1..=12, 13..=31)) => Clue::Shows(Convention::MonthFirst),
        Some((first @ 1..=12, second @ 1..=12)) if first != second => Clue::Ambiguous,
        _ => Clue::Nothing,
    }
}

/// Year, month and day.
#[inline]
fn date(cursor: &mut Cursor, convention: Option<Convention>) -> Option<(u32, u32, u32)> {
    let first = cursor.run(u8::is_ascii_digit);
    match first.len() {
        4 | 5 if first.len() == 4 || first == b"10000" => {
            let separator = cursor.eat(b"-/.")?;
            let month = cursor.number(1, 2)?;
            cursor.eat(&[separator])?;
            Some((value(first), month, cursor.number(1, 2)?))
        }
        // Other years here are more likely the day and month of DDMMYYYY.
        8 if matches!(value(&first[..4]), 1900..=2199 | 9999) => {
            Some((value(&first[..4]), value(&first[4..6]), value(&first[6..])))
        }
        0 => {
            let (month, day) = (cursor.month()?, cursor.number(1, 2)?);
            cursor.gap();
            Some((cursor.number(4, 4)?, month, day))
        }
        1 | 2 => {
            let separator = cursor.eat(b".-/ ")?;
            cursor.gap();
            if cursor.0.first()?.is_ascii_alphabetic() {
                let month = cursor.month()?;
                return Some((cursor.number(4, 4)?, month, value(first)));
            }
            let (first, second) = (value(first), cursor.number(1, 2)?);
            cursor.eat(&[separator])?;
            cursor.eat(b" ");
            let year = cursor.number(4, 4)?;
            match (separator, convention) {
                (b' ', _) => None,
                (b'.', _) | (_, Some(Convention::DayFirst)) => Some((year, second, first)),
                (_, Some(Convention::MonthFirst)) => Some((year, first, second)),
                _ => (first == second).then_some((year, first, second)),
            }
        }
        _ => None,
    }
}

/// Microseconds from midnight.
#[inline]
fn clock(cursor: &mut Cursor) -> Result<i64, Invalid> {
    let mut hour = cursor.number(1, 2).ok_or(NOT_A_TIME)?;
    let minute = cursor.eat(b":").and_then(|_| cursor.number(2, 2)).ok_or(NOT_A_TIME)?;
    let (mut second, mut fraction) = (0, 0);
    if cursor.eat(b":").is_some() {
        second = cursor.number(2, 2).ok_or(NOT_A_TIME)?;
        if cursor.eat(b".,").is_some() {
            let digits = cursor.run(u8::is_ascii_digit);
            let (kept, rest) = digits.split_at(digits.len().min(6));
            if rest.iter().any(|&b| b != b'0') {
                return Err(TOO_FINE.into());
            }
            fraction = value(kept) * 10u32.pow(6 - kept.len() as u32);
        }
    }
    if !cursor.0.is_empty() {
        cursor.run(|&b| b == b' ');
        let afternoon = cursor.word("pm");
        if afternoon || cursor.word("am") {
            hour = if (1..=12).contains(&hour) { hour % 12 + 12 * u32::from(afternoon) } else { 99 };
        }
    }
    let micros = i64::from(hour * 3600 + minute * 60 + second) * SECOND + i64::from(fraction);
    if minute < 60 && second < 60 && micros <= DAY { Ok(micros) } else { Err(NOT_A_TIME.into()) }
}

/// Seconds east of UTC.
fn offset(cursor: &mut Cursor) -> Option<i32> {
    cursor.run(|&b| b == b' ');
    if cursor.word("z") || cursor.word("utc") || cursor.word("gmt") {
        return Some(0);
    }
    let sign = if cursor.eat(b"+-")? == b'-' { -1 } else { 1 };
    let digits = cursor.run(u8::is_ascii_digit);
    let mut next = || if cursor.eat(b":").is_some() { cursor.number(2, 2) } else { Some(0) };
    let (hours, minutes, seconds) = match digits.len() {
        1 | 2 => (value(digits), next()?, next()?),
        4 => (value(&digits[..2]), value(&digits[2..]), 0),
        _ => return None,
    };
    (hours < 16 && minutes < 60 && seconds < 60).then(|| sign * (hours * 3600 + minutes * 60 + seconds) as i32)
}

/// The day of a local date, which an offset can put just outside the years 1 to 9999 while its instant is inside.
/// In Berlin, PostgreSQL writes the last second of 9999 as `10000-01-01 00:59:59+01`, and in New York the first of the
/// year 1 as `0001-12-31 19:03:58-04:56:02 BC`. The instant's range is checked when it is written.
#[inline]
fn local_days(year: u32, month: u32, day: u32, is_bc: bool) -> Result<i32, Invalid> {
    match (year, is_bc) {
        (1, true) => to_days_in_any_year(0, month, day),
        (_, true) => Err(OUT_OF_RANGE.into()),
        (10_000, false) => to_days_in_any_year(year, month, day),
        (_, false) => to_days(year, month, day),
    }
}

#[inline]
pub(super) fn moment(ty: Type, text: &str, spelling: Spelling) -> Result<Moment, Invalid> {
    let mut moment = Moment::default();
    let mut cursor = Cursor(text.as_bytes());
    if let Some(format) = spelling.format {
        (moment, cursor) = by_format(ty, text, format)?;
    } else if ty != Type::Time {
        let before_era = text.strip_suffix(" BC");
        cursor = Cursor(before_era.unwrap_or(text).as_bytes());
        let (year, month, day) = date(&mut cursor, spelling.convention).ok_or(NOT_A_DATE)?;
        moment.days = Some(local_days(year, month, day, before_era.is_some())?);
    }
    if moment.micros.is_none() && (ty == Type::Time || !cursor.0.is_empty()) {
        cursor.run(|b| matches!(b, b' ' | b',' | b'T' | b't'));
        moment.micros = Some(clock(&mut cursor)?);
    }
    if !cursor.0.is_empty() {
        let offset = offset(&mut cursor).filter(|_| cursor.0.is_empty() && moment.offset.is_none());
        moment.offset = Some(offset.ok_or("ends in something that is no offset from UTC, such as Z or +01:00")?);
    }
    Ok(moment)
}

/// Reads what the pattern covers. A time of day may follow a pattern that has only a date.
fn by_format<'a>(ty: Type, text: &'a str, format: &str) -> Result<(Moment, Cursor<'a>), Invalid> {
    let mismatch = |why: &dyn std::fmt::Display| Invalid::from(format!("does not fit the format `{format}` ({why})"));
    let mut parsed = Parsed::new();
    let rest =
        chrono::format::parse_and_remainder(&mut parsed, text, StrftimeItems::new(format)).map_err(|e| mismatch(&e))?;
    let mut moment = Moment { offset: parsed.offset(), ..Moment::default() };
    if let Some(seconds) = parsed.timestamp() {
        let local = seconds.checked_sub(super::UNIX_DAYS * 86_400).filter(|s| s.abs() < 1 << 40).ok_or(OUT_OF_RANGE)?;
        moment.days = Some(local.div_euclid(86_400) as i32);
        moment.micros = Some(local.rem_euclid(86_400) * SECOND);
        moment.offset = (ty == Type::Timestamptz).then_some(0);
    } else {
        if ty != Type::Time {
            let date = parsed.to_naive_date().map_err(|e| mismatch(&e))?;
            // chrono lets %Y take the `24` of `3/4/24` for the year 24.
            if date.year() < 1000 && !text.contains(&format!("{:04}", date.year())) {
                return Err(mismatch(&"a year of two digits is %y"));
            }
            moment.days = Some(to_days(date.year() as u32, date.month(), date.day())?);
        }
        if let Some(hour) = parsed.hour_mod_12() {
            let hour = hour + 12 * parsed.hour_div_12().ok_or_else(|| mismatch(&"%I needs %p"))?;
            let second = Some(parsed.second().unwrap_or(0)).filter(|&s| s < 60).ok_or(NOT_A_TIME)?;
            moment.micros = Some(i64::from(hour * 3600 + parsed.minute().unwrap_or(0) * 60 + second) * SECOND);
        }
    }
    if let Some(nanos) = parsed.nanosecond() {
        // chrono drops digits past the ninth.
        let mut fraction = text.rsplit('.').next().unwrap_or_default().bytes().take_while(u8::is_ascii_digit).skip(9);
        if nanos % 1000 != 0 || (text.contains('.') && fraction.any(|b| b != b'0')) {
            return Err(TOO_FINE.into());
        }
        moment.micros = moment.micros.map(|micros| micros + i64::from(nanos / 1000));
    }
    Ok((moment, Cursor(rest.as_bytes())))
}

/// Checks a model's strftime pattern.
pub fn check_format(format: &str) -> Result<(), String> {
    let fix = if !format.contains('%') || StrftimeItems::new(format).any(|item| item == Item::Error) {
        "write it as for strftime, such as \"%d/%m/%Y %H:%M\""
    } else if format.contains("%f") {
        "for a fraction of a second write `%S%.f`"
    } else if format.contains("%Z") {
        "names of zones are ambiguous; use `%z`, or set `timezone`"
    } else if format.contains("%M") && !["%H", "%I", "%k", "%l", "%-H", "%-I"].iter().any(|hour| format.contains(hour))
    {
        "`%M` is the minute, and the month is `%m`"
    } else {
        return Ok(());
    };
    Err(format!("`{format}` is no usable date format; {fix}"))
}
