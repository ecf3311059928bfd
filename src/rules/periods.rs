//! Telling the file of another period from a snapshot in which every row has changed.
//!
//! Both would reverse all rows of a counter link. But changed rows keep their days, and another
//! period's rows have new ones. Statements may overlap a little, as when both have the day between them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// A batch is of the same period if at least this share of its rows lies on days that the link has.
const SHARED_PERCENT: i64 = 10;

/// How many rows lie on each day.
#[derive(Clone, Debug, Default)]
pub struct RowsByDay(BTreeMap<String, i64>);

impl RowsByDay {
    /// `date` is a date or a time. A reversal adds a negative number of rows.
    pub fn add(&mut self, date: &str, rows: i64) {
        let day = without_time(date);
        match self.0.get_mut(day) {
            Some(sum) => *sum += rows,
            None => drop(self.0.insert(day.into(), rows)),
        }
    }

    pub fn merge(&mut self, other: RowsByDay) {
        for (day, rows) in other.0 {
            self.add(&day, rows);
        }
    }

    fn days(&self) -> impl DoubleEndedIterator<Item = &String> {
        let with_rows = self.0.iter().filter(|&(_, &rows)| rows > 0);
        with_rows.map(|(day, _)| day)
    }

    /// Whether a batch is of another period than these rows. It is not if both have just one day, as
    /// daily stock figures do.
    pub fn is_other_period(&self, batch: &RowsByDay) -> bool {
        let numbers_of_days = [self.days().count(), batch.days().count()];
        if numbers_of_days.contains(&0) || numbers_of_days == [1, 1] {
            return false;
        }

        let all_rows: i64 = batch.0.values().sum();
        let on_shared_days: i64 = self.days().filter_map(|day| batch.0.get(day)).sum();
        on_shared_days * 100 < all_rows * SHARED_PERCENT
    }

    /// Returns `month` if the batch shares no month with these rows, and else `day` if it shares no day.
    pub fn separating_period(&self, batch: &RowsByDay) -> Option<&'static str> {
        let are_apart = |length: usize| {
            let periods = BTreeSet::from_iter(self.days().map(|day| day.get(..length)));
            !batch.days().any(|day| periods.contains(&day.get(..length)))
        };
        let mut periods = [("month", "2024-01"), ("day", "2024-01-31")].into_iter();
        let parting = periods.find(|(_, example)| are_apart(example.len()));
        parting.map(|(name, _)| name)
    }
}

/// A date that was left as text may have spaces, so the time is found by its colon.
fn without_time(date: &str) -> &str {
    let Some((date_and_hour, _)) = date.split_once(':') else {
        return date;
    };
    date_and_hour
        .rsplit_once(['T', ' '])
        .map_or(date, |(day, _)| day)
}

impl fmt::Display for RowsByDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.days().next(), self.days().next_back()) {
            (Some(first), Some(last)) => write!(f, "{first} to {last}"),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(dates: &[(&str, i64)]) -> RowsByDay {
        let mut by_day = RowsByDay::default();
        for &(date, rows) in dates {
            by_day.add(date, rows);
        }
        by_day
    }

    #[test]
    fn a_batch_is_of_another_period_if_hardly_any_row_shares_a_day() {
        let september = rows(&[("2024-09-30T18:00:00", 5), ("2024-09-01", 5)]);

        assert!(september.is_other_period(&rows(&[("2024-10-01", 1)])));
        assert!(september.is_other_period(&rows(&[("2024-08-01", 1), ("2024-08-31", 1)])));
        assert!(september.is_other_period(&rows(&[("2024-09-30", 1), ("2024-10-31", 10)])));
        assert!(!september.is_other_period(&rows(&[("2024-09-30", 1), ("2024-10-31", 9)])));
    }

    #[test]
    fn a_date_that_is_text_may_have_spaces() {
        let september = rows(&[("3 Sep 2024", 5), ("4 Sep 2024 18:00", 5)]);

        assert!(september.is_other_period(&rows(&[("3 Oct 2024", 5)])));
        assert!(!september.is_other_period(&rows(&[("4 Sep 2024 19:00", 5)])));
    }

    #[test]
    fn the_advised_period_keeps_both_statements_whole() {
        let held = rows(&[("2024-09-15", 1), ("2024-10-14", 1)]);
        let advice = |date| held.separating_period(&rows(&[(date, 1)]));

        assert_eq!(advice("2024-11-01"), Some("month"));
        assert_eq!(advice("2024-10-15"), Some("day"));
        assert_eq!(advice("2024-10-14"), None);
    }

    #[test]
    fn daily_stock_is_no_period_whatever_days_it_had_before() {
        let stock = rows(&[("2024-09-29", 5), ("2024-09-29", -5), ("2024-09-30", 5)]);

        assert!(!stock.is_other_period(&rows(&[("2024-10-01", 5)])));
    }
}
