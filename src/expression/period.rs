//! The calendar's periods in an expression, such as `month(posted)`.

use jiff::tz::TimeZone;

use crate::value::Type;

const MONTHS_OF_QUARTER: u8 = 3;
const MONTHS_OF_YEAR: u8 = 12;

/// Where days and fiscal years begin.
#[derive(Clone, Debug, Default)]
pub struct Calendar {
    /// With none, days begin as in UTC.
    pub zone: Option<TimeZone>,
    pub fiscal_lag: FiscalLag,
}

/// How many months after January a fiscal year begins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FiscalLag(pub u8);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Day,
    Month,
    Quarter,
    Year,
    FiscalQuarter(FiscalLag),
    FiscalYear(FiscalLag),
}

impl Calendar {
    pub fn periods(&self) -> [Period; 6] {
        [
            Period::Day,
            Period::Month,
            Period::Quarter,
            Period::Year,
            Period::FiscalQuarter(self.fiscal_lag),
            Period::FiscalYear(self.fiscal_lag),
        ]
    }
}

impl Period {
    /// The name of its function.
    pub fn name(self) -> &'static str {
        match self {
            Period::Day => "day",
            Period::Month => "month",
            Period::Quarter => "quarter",
            Period::Year => "year",
            Period::FiscalQuarter(_) => "fiscal_quarter",
            Period::FiscalYear(_) => "fiscal_year",
        }
    }

    /// The calendar's period of the same length, and by how many months this one lags behind it.
    pub fn in_calendar(self) -> (Period, u8) {
        match self {
            Period::FiscalQuarter(lag) => (Period::Quarter, lag.0),
            Period::FiscalYear(lag) => (Period::Year, lag.0),
            Period::Day | Period::Month | Period::Quarter | Period::Year => (self, 0),
        }
    }

    /// What its texts begin with.
    pub fn prefix(self) -> &'static str {
        match self {
            Period::FiscalQuarter(_) | Period::FiscalYear(_) => "FY",
            Period::Day | Period::Month | Period::Quarter | Period::Year => "",
        }
    }

    /// Whether no period of this kind ever straddles two of the other kind.
    pub fn lies_within(self, other: Period) -> bool {
        let (_, lag) = self.in_calendar();
        let (_, other_lag) = other.in_calendar();

        match (self.months(), other.months()) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(months), Some(other_months)) => {
                other_months.is_multiple_of(months)
                    && lag.abs_diff(other_lag).is_multiple_of(months)
            }
        }
    }

    /// Its length in months. A day is shorter than any.
    fn months(self) -> Option<u8> {
        match self {
            Period::Day => None,
            Period::Month => Some(1),
            Period::Quarter | Period::FiscalQuarter(_) => Some(MONTHS_OF_QUARTER),
            Period::Year | Period::FiscalYear(_) => Some(MONTHS_OF_YEAR),
        }
    }

    /// The text of the period that a canonical date lies in. An infinite date lies in none.
    pub fn of_date(self, date: &str) -> Option<String> {
        let (year, rest) = date.split_once('-')?;
        let mut year: i32 = year.parse().ok()?;
        let mut month: u8 = rest.get(..2)?.parse().ok()?;

        // A fiscal year is named after the year in which it starts.
        let (_, lag) = self.in_calendar();
        if month <= lag {
            year -= 1;
            month += MONTHS_OF_YEAR;
        }
        month -= lag;

        let prefix = self.prefix();
        Some(match self {
            Period::Day => date.into(),
            Period::Month => format!("{year:04}-{month:02}"),
            Period::Quarter | Period::FiscalQuarter(_) => {
                format!("{prefix}{year:04}-Q{}", month.div_ceil(MONTHS_OF_QUARTER))
            }
            Period::Year | Period::FiscalYear(_) => format!("{prefix}{year:04}"),
        })
    }

    /// The text of the period that a user means by this one. A fiscal period's `FY` may be left out.
    pub fn canonical(self, text: &str) -> Option<String> {
        let text = text.trim_prefix(self.prefix());
        let first_day = match self {
            Period::Day => text.into(),
            Period::Month => format!("{text}-01"),
            Period::Year | Period::FiscalYear(_) => format!("{text}-01-01"),
            Period::Quarter | Period::FiscalQuarter(_) => match text.split_once("-Q")? {
                (year, "1") => format!("{year}-01-01"),
                (year, "2") => format!("{year}-04-01"),
                (year, "3") => format!("{year}-07-01"),
                (year, "4") => format!("{year}-10-01"),
                _ => return None,
            },
        };

        let (in_calendar, _) = self.in_calendar();
        let text = in_calendar.of_date(&Type::Date.canonical(&first_day).ok()?)?;
        Some(format!("{}{text}", self.prefix()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_period_lies_within_another_just_if_it_tells_which_that_is() {
        let dates = Vec::from_iter((2023..2026).flat_map(|year| {
            (1..=12).flat_map(move |month| [1, 28].map(|day| format!("{year}-{month:02}-{day:02}")))
        }));

        for lag in 0..12 {
            let calendar = Calendar {
                zone: None,
                fiscal_lag: FiscalLag(lag),
            };
            for period in calendar.periods() {
                for other in calendar.periods() {
                    let straddles = |[one, next]: &[String; 2]| {
                        period.of_date(one) == period.of_date(next)
                            && other.of_date(one) != other.of_date(next)
                    };
                    assert_eq!(
                        period.lies_within(other),
                        !dates.array_windows().any(straddles),
                        "{period:?} in {other:?}"
                    );
                }
            }
        }
    }
}
