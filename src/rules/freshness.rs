//! Which of a source's deliveries are missing, and whether it has stopped.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::model::Rhythm;
use crate::value::Ldts;
use crate::value::time::{DAY, Span};

/// A source is overdue once more than so many periods have passed since its newest load date.
const PERIODS_OF_GRACE: i64 = 2;

/// Gaps that lie further back are no longer reported.
const REPORTED_PERIODS: i64 = 30;

/// Instants count from 2000-01-01, which was a Saturday.
const FIRST_MONDAY: i64 = 2 * DAY;

/// An instant before all periods that are still reported.
pub fn reported_since(rhythm: Rhythm, now: Ldts) -> Ldts {
    let length = match rhythm {
        Rhythm::Every(Span(length)) => length,
        Rhythm::Weekday => 2 * DAY,
    };

    let reported = length.saturating_mul(REPORTED_PERIODS + 1);
    Ldts(now.0.saturating_sub(reported)).max(Ldts::GHOST)
}

/// A source's periods, numbered, with those that it has a load in.
pub struct Calendar {
    rhythm: Rhythm,
    /// Periods count from midnight of the first load, so a week starts on the source's own day.
    origin: Ldts,
    loaded: BTreeSet<i64>,
    pub newest: Ldts,
}

impl Calendar {
    /// Returns `None` for a source with no load.
    pub fn new(rhythm: Rhythm, load_dates: &[Ldts]) -> Option<Calendar> {
        let mut calendar = Calendar {
            rhythm,
            origin: Ldts(load_dates.iter().min()?.0.div_euclid(DAY) * DAY),
            loaded: BTreeSet::new(),
            newest: *load_dates.iter().max()?,
        };

        calendar.loaded = load_dates
            .iter()
            .map(|&date| calendar.period_of(date))
            .collect();
        Some(calendar)
    }

    pub fn is_overdue(&self, now: Ldts) -> bool {
        let period = self.period_of(self.newest);
        let into_period = self.newest.0 - self.start_of(period).0;
        let last_chance = self.start_of(period + PERIODS_OF_GRACE);

        now.0 > last_chance.0.saturating_add(into_period)
    }

    /// The starts of the recent periods that have no load. Those after the newest count once it is overdue.
    pub fn missing(&self, now: Ldts) -> Vec<Ldts> {
        let current = self.period_of(now);
        let end = if self.is_overdue(now) {
            current
        } else {
            self.period_of(self.newest)
        };

        self.missing_in(current - REPORTED_PERIODS..end)
    }

    /// The first few periods with no load that lie between an earlier load date and the newest.
    pub fn skipped_since(&self, earlier: Ldts) -> Vec<Ldts> {
        let end = self.period_of(self.newest);
        let first = self.period_of(earlier);

        let gaps = self
            .loaded
            .range(first..=end.max(first))
            .zip(self.loaded.range(first..).skip(1));
        let periods = gaps.flat_map(|(&before, &after)| before + 1..after);
        periods
            .take(REPORTED_PERIODS as usize)
            .map(|period| self.start_of(period))
            .collect()
    }

    fn missing_in(&self, periods: Range<i64>) -> Vec<Ldts> {
        let is_missing =
            |period: &i64| Some(period) > self.loaded.first() && !self.loaded.contains(period);

        periods
            .filter(is_missing)
            .map(|period| self.start_of(period))
            .collect()
    }

    /// A weekend belongs to its Friday.
    fn period_of(&self, instant: Ldts) -> i64 {
        match self.rhythm {
            Rhythm::Every(Span(length)) => (instant.0 - self.origin.0).div_euclid(length),
            Rhythm::Weekday => {
                let days = (instant.0 - FIRST_MONDAY).div_euclid(DAY);
                days.div_euclid(7) * 5 + days.rem_euclid(7).min(4)
            }
        }
    }

    fn start_of(&self, period: i64) -> Ldts {
        Ldts(match self.rhythm {
            Rhythm::Every(Span(length)) => {
                self.origin.0.saturating_add(period.saturating_mul(length))
            }
            Rhythm::Weekday => {
                FIRST_MONDAY + (period.div_euclid(5) * 7 + period.rem_euclid(5)) * DAY
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first of January 2024 was a Monday.
    fn january(day: &str) -> Ldts {
        format!("2024-01-{day}").parse().unwrap()
    }

    fn calendar(rhythm: &str, days: &[&str]) -> Calendar {
        let dates: Vec<Ldts> = days.iter().map(|day| january(day)).collect();

        Calendar::new(rhythm.parse().unwrap(), &dates).unwrap()
    }

    #[test]
    fn a_day_between_two_loads_is_missing_and_a_weekend_is_not() {
        let days = ["03", "05T02:00", "08"];

        assert_eq!(
            calendar("weekday", &days).missing(january("09")),
            [january("04")]
        );
        assert_eq!(
            calendar("1d", &days).skipped_since(january("05")),
            [january("06"), january("07")]
        );
        assert_eq!(
            calendar("1w", &["05", "13", "19"]).missing(january("20")),
            []
        );
    }

    #[test]
    fn a_source_is_overdue_after_more_than_two_periods() {
        let daily = calendar("1d", &["05"]);
        assert!(!daily.is_overdue(january("07")) && daily.is_overdue(january("07T00:01")));
        assert_eq!(
            daily.missing(january("08T12:00")),
            [january("06"), january("07")]
        );

        let on_weekdays = calendar("weekday", &["05"]);
        assert!(
            !on_weekdays.is_overdue(january("08T23:00"))
                && on_weekdays.is_overdue(january("09T01:00"))
        );
    }
}
