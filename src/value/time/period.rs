//! Calendar periods, such as months.

use std::fmt;

use chrono::{Datelike, NaiveDate};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::calendar::{DAY, WrittenDate, date_of};

/// The journal stores these names.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, Hash,
)]
#[serde(rename_all = "snake_case")]
pub enum PeriodLength {
    Day,
    Month,
    Quarter,
    Year,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Period {
    first_day: NaiveDate,
    length: PeriodLength,
}

impl Period {
    /// The period that a local time lies in. An infinity lies in none.
    #[inline]
    pub fn around(micros: i64, length: PeriodLength) -> Option<Period> {
        let date = date_of(micros)?;
        let first_day = match length {
            PeriodLength::Day => date,
            PeriodLength::Month => date.with_day(1)?,
            PeriodLength::Quarter => date.with_day(1)?.with_month0(date.month0() / 3 * 3)?,
            PeriodLength::Year => date.with_ordinal(1)?,
        };
        Some(Period { first_day, length })
    }

    /// The local time of its first midnight.
    pub fn start(self) -> i64 {
        let first_day = WrittenDate {
            year: self.first_day.year().cast_unsigned(),
            month: self.first_day.month(),
            day: self.first_day.day(),
        };
        let days = first_day.days().expect("a period starts on a real day");
        i64::from(days) * DAY
    }

    /// There is none after the year 9999.
    pub fn next(self) -> Option<Period> {
        let most_days = match self.length {
            PeriodLength::Day => 1,
            PeriodLength::Month => 31,
            PeriodLength::Quarter => 92,
            PeriodLength::Year => 366,
        };
        Period::around(self.start() + most_days * DAY, self.length)
    }
}

/// Such as `2024-03` or `2024-Q1`. The ledger's `scopes` has hashes of this text.
impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let date = self.first_day;
        write!(f, "{:04}", date.year())?;
        match self.length {
            PeriodLength::Day => write!(f, "-{:02}-{:02}", date.month(), date.day()),
            PeriodLength::Month => write!(f, "-{:02}", date.month()),
            PeriodLength::Quarter => write!(f, "-Q{}", date.month0() / 3 + 1),
            PeriodLength::Year => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::Ldts;

    #[test]
    fn a_period_follows_the_one_before_it_with_no_gap() {
        let leap_day = Ldts::parse("2024-02-29T23:59:59").unwrap();
        let names = |length| {
            let first = Period::around(leap_day.0, length);
            let periods = std::iter::successors(first, |period| period.next());
            Vec::from_iter(periods.take(3).map(|period| period.to_string())).join(" ")
        };

        assert_eq!(names(PeriodLength::Day), "2024-02-29 2024-03-01 2024-03-02");
        assert_eq!(names(PeriodLength::Month), "2024-02 2024-03 2024-04");
        assert_eq!(names(PeriodLength::Quarter), "2024-Q1 2024-Q2 2024-Q3");
        assert_eq!(names(PeriodLength::Year), "2024 2025 2026");
    }
}
