//! Units of time, and the days of the Gregorian calendar.

use std::ops::RangeInclusive;

use chrono::{Datelike, NaiveDate};

use crate::value::spelling::Invalid;

/// In microseconds, like the other units.
pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// The days from 1970-01-01 to 2000-01-01.
pub const UNIX_DAYS: i64 = 10_957;

/// The number of 2000-01-01 in chrono's count, which starts with the common era.
const COMMON_ERA_DAYS: i32 = 730_120;

const YEARS: RangeInclusive<i32> = 1..=9999;

pub const OUT_OF_RANGE: &str = "lies outside the years 1 to 9999";

pub static UTC: jiff::tz::TimeZone = jiff::tz::TimeZone::UTC;

/// A date as a text has it, which the calendar may lack.
#[derive(Clone, Copy)]
pub struct WrittenDate {
    pub year: u32,
    pub month: u32,
    pub day: u32,
}

impl WrittenDate {
    /// The days from 2000-01-01.
    #[inline]
    pub fn days(self) -> Result<i32, Invalid> {
        if !YEARS.contains(&self.year.cast_signed()) {
            return Err(OUT_OF_RANGE.into());
        }

        self.days_in_any_year()
    }

    /// The year 0 is 1 BC.
    #[inline]
    pub fn days_in_any_year(self) -> Result<i32, Invalid> {
        let date = NaiveDate::from_ymd_opt(self.year.cast_signed(), self.month, self.day);
        let date = date.ok_or("is not a day of the calendar")?;

        Ok(date.num_days_from_ce() - COMMON_ERA_DAYS)
    }
}

/// The date of an instant, if it lies in the years 1 to 9999.
pub fn date_of(micros: i64) -> Option<NaiveDate> {
    let days = i32::try_from(micros.div_euclid(DAY)).ok()?;
    let date = NaiveDate::from_num_days_from_ce_opt(days.checked_add(COMMON_ERA_DAYS)?)?;

    YEARS.contains(&date.year()).then_some(date)
}

/// The microseconds from midnight.
#[inline]
pub fn time_of_day(hour: u32, minute: u32, second: u32) -> i64 {
    i64::from(hour) * HOUR + i64::from(minute) * MINUTE + i64::from(second) * SECOND
}
