//! The load date, and spans of time as a model writes them.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, Weekday};
use serde::{Deserialize, Serialize};

use super::{DAY, SECOND, read, to_date};
use crate::error::{Error, quoted};
use crate::value::{Invalid, Spelling, Type};

/// A load date: an instant, to the microsecond. It parses from ISO 8601, where a time with no zone is UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Ldts(pub(crate) i64);

impl Ldts {
    /// 0001-01-01, the date of ghost rows.
    pub(crate) const GHOST: Ldts = Ldts(-730_119 * DAY);
    /// 9999-12-31, the end of an interval that has not ended.
    pub(crate) const OPEN: Ldts = Ldts(2_921_939 * DAY);

    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        let moment = read::moment(Type::Timestamptz, text.trim(), Spelling::default())
            .map_err(|_| "is not an instant such as 2024-01-31 or 2024-01-31T18:00:00Z")?;
        let local = i64::from(moment.days.unwrap_or(0)) * DAY + moment.micros.unwrap_or(0);
        let micros = local - i64::from(moment.offset.unwrap_or(0)) * SECOND;
        to_date(micros.div_euclid(DAY)).map(|_| Ldts(micros)).ok_or(super::OUT_OF_RANGE.into())
    }

    /// The canonical text of this instant, in UTC, as a date, timestamp or timestamptz.
    pub(crate) fn as_type(self, ty: Type) -> String {
        let mut text = String::with_capacity(27);
        super::write(ty, self.0, &mut text)
            .map_or_else(|_| if self.0 < 0 { "-infinity" } else { "infinity" }.into(), |()| text)
    }

    pub(crate) fn minus(self, span: Span) -> Ldts {
        Ldts(self.0.saturating_sub(span.0).max(Ldts::GHOST.0))
    }

    /// The first midnight that is not before it.
    pub(crate) fn next_midnight(self) -> Ldts {
        Ldts((self.0 + DAY - 1).div_euclid(DAY) * DAY)
    }

    /// What clocks in `zone` show at this instant.
    pub(crate) fn local(self, zone: &jiff::tz::TimeZone) -> Ldts {
        let instant = jiff::Timestamp::from_microsecond(self.0 + super::UNIX_DAYS * DAY);
        Ldts(self.0 + instant.map_or(0, |instant| i64::from(zone.to_offset(instant).seconds()) * SECOND))
    }

    pub(crate) fn is_monday(self) -> bool {
        to_date(self.0.div_euclid(DAY)).is_some_and(|date| date.weekday() == Weekday::Mon)
    }

    pub(crate) fn is_first_of_month(self) -> bool {
        to_date(self.0.div_euclid(DAY)).is_some_and(|date| date.day() == 1)
    }
}

impl fmt::Display for Ldts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.as_type(Type::Timestamptz))
    }
}

impl FromStr for Ldts {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        Ldts::parse(text).map_err(|why| Error::usage(format!("{} {why}", quoted(text))))
    }
}

impl TryFrom<String> for Ldts {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Ldts> for String {
    fn from(ldts: Ldts) -> String {
        ldts.to_string()
    }
}

/// A length of time in microseconds, written as `90d`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub i64);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, unit) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
        let unit = match unit.trim() {
            "s" => Some(SECOND),
            "min" => Some(60 * SECOND),
            "h" => Some(3600 * SECOND),
            "d" => Some(DAY),
            "w" => Some(7 * DAY),
            _ => None,
        };
        let micros = unit.zip(number.parse::<i64>().ok()).and_then(|(unit, number)| number.checked_mul(unit));
        micros.filter(|&micros| micros > 0).map(Span).ok_or_else(|| {
            format!("{} is not a length of time; write a number and s, min, h, d or w, such as 90d", quoted(text))
        })
    }
}
