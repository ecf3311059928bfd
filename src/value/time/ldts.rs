//! The load date.

use std::fmt;
use std::str::FromStr;

use chrono::{Datelike, Weekday};
use serde::{Deserialize, Serialize};

use super::calendar::{DAY, OUT_OF_RANGE, SECOND, UNIX_DAYS, date_of};
use super::canonical::write;
use super::read::read_moment;
use super::span::Span;
use crate::error::{Error, quoted};
use crate::value::spelling::{Invalid, Spelling};
use crate::value::types::Type;

const LONGEST_TEXT: usize = "2024-01-31T18:00:00.000001Z".len();

/// A load date: an instant, to the microsecond.
///
/// It parses from ISO 8601, where a time with no zone is in UTC.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub struct Ldts(
    /// Microseconds from 2000-01-01 in UTC.
    pub(crate) i64,
);

impl Ldts {
    /// 0001-01-01, the date of ghost rows.
    pub(crate) const GHOST: Ldts = Ldts(-730_119 * DAY);

    /// 9999-12-31, the end of an interval that has not ended.
    pub(crate) const OPEN: Ldts = Ldts(2_921_939 * DAY);

    pub(crate) fn parse(text: &str) -> Result<Self, Invalid> {
        let moment = read_moment(Type::Timestamptz, text.trim(), Spelling::default())
            .map_err(|_| "is not an instant such as 2024-01-31 or 2024-01-31T18:00:00Z")?;

        let micros = moment.utc().unwrap_or(moment.local());
        if date_of(micros).is_none() {
            return Err(OUT_OF_RANGE.into());
        }
        Ok(Ldts(micros))
    }

    /// From microseconds since 1970, if they lie in the years 1 to 9999.
    pub(crate) fn from_unix(micros: i64) -> Option<Ldts> {
        let micros = micros.checked_sub(UNIX_DAYS * DAY)?;
        date_of(micros).map(|_| Ldts(micros))
    }

    /// Reads an instant to ask about. A bare date means the end of that day, in UTC.
    pub fn as_of(text: &str) -> Result<Ldts, Error> {
        let instant: Ldts = text.parse()?;

        let moment = read_moment(Type::Timestamptz, text.trim(), Spelling::default());
        let has_time = moment.is_ok_and(|moment| moment.micros.is_some());
        Ok(if has_time {
            instant
        } else {
            instant.end_of_day()
        })
    }

    /// The last instant of its day.
    pub(crate) fn end_of_day(self) -> Ldts {
        Ldts((self.0.div_euclid(DAY) + 1) * DAY - 1).min(Ldts::OPEN)
    }

    pub(crate) fn is_end_of_day(self) -> bool {
        self == self.end_of_day()
    }

    pub(crate) fn in_whole_seconds(self) -> Ldts {
        Ldts(self.0 - self.0.rem_euclid(SECOND))
    }

    /// As a user would have given it to [`Ldts::as_of`].
    pub(crate) fn as_instant_or_day(self) -> String {
        self.as_type(if self.is_end_of_day() {
            Type::Date
        } else {
            Type::Timestamptz
        })
    }

    /// The canonical text of this instant in UTC, as a date, timestamp or timestamptz. Outside the
    /// years 1 to 9999 it is an infinity.
    pub(crate) fn as_type(self, ty: Type) -> String {
        let mut text = String::with_capacity(LONGEST_TEXT);

        match write(ty, self.0, &mut text) {
            Ok(()) => text,
            Err(_) if self.0 < 0 => "-infinity".into(),
            Err(_) => "infinity".into(),
        }
    }

    /// The instant that lies `span` earlier, but not before the date of ghost rows.
    pub(crate) fn minus(self, span: Span) -> Ldts {
        Ldts(self.0.saturating_sub(span.0)).max(Ldts::GHOST)
    }

    /// The first midnight that is not before it.
    pub(crate) fn next_midnight(self) -> Ldts {
        Ldts((self.0 + DAY - 1).div_euclid(DAY) * DAY)
    }

    /// What the clocks in `zone` show at this instant.
    pub(crate) fn local(self, zone: &jiff::tz::TimeZone) -> Ldts {
        // jiff's instants end a day before the year 9999 does. Past that, no offset is known.
        let Ok(instant) = jiff::Timestamp::from_microsecond(self.0 + UNIX_DAYS * DAY) else {
            return self;
        };

        let offset_seconds = zone.to_offset(instant).seconds();
        Ldts(self.0 + i64::from(offset_seconds) * SECOND)
    }

    pub(crate) fn is_monday(self) -> bool {
        date_of(self.0).is_some_and(|date| date.weekday() == Weekday::Mon)
    }

    pub(crate) fn is_first_of_month(self) -> bool {
        date_of(self.0).is_some_and(|date| date.day() == 1)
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
