//! The instants of a series of balances.

use jiff::Span;
use jiff::civil::Date;

use crate::value::time::DAY;
use crate::value::{Ldts, Type};

/// The step from one balance of a series to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Every {
    /// Each day.
    Day,
    /// Every seventh day.
    Week,
    /// The same day of each month. From a month's last day, it is each month's last day.
    Month,
}

/// From one instant to another, with both of them.
pub fn instants(every: Every, from: Ldts, to: Ldts) -> impl Iterator<Item = Ldts> {
    let steps = (0..).map_while(move |steps| after(every, from, steps));

    steps.take_while(move |&instant| instant < to).chain([to])
}

fn after(every: Every, from: Ldts, steps: i64) -> Option<Ldts> {
    let days = match every {
        Every::Day => steps,
        Every::Week => 7 * steps,
        Every::Month => {
            let first: Date = from.as_type(Type::Date).parse().ok()?;
            let mut date = first
                .checked_add(Span::new().try_months(steps).ok()?)
                .ok()?;

            if first == first.last_of_month() {
                date = date.last_of_month();
            }
            (date - first).get_days().into()
        }
    };

    Some(Ldts(from.0 + days * DAY))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn days(every: Every, from: &str, to: &str) -> String {
        let instants = instants(every, from.parse().unwrap(), to.parse().unwrap());

        Vec::from_iter(instants.map(|instant| instant.as_type(Type::Date))).join(" ")
    }

    #[test]
    fn a_series_has_both_of_its_ends_and_keeps_to_month_ends() {
        assert_eq!(days(Every::Day, "2024-01-01", "2024-01-01"), "2024-01-01");
        assert_eq!(
            days(Every::Week, "2024-01-01", "2024-01-10"),
            "2024-01-01 2024-01-08 2024-01-10"
        );
        assert_eq!(
            days(Every::Month, "2024-02-29", "2024-04-30"),
            "2024-02-29 2024-03-31 2024-04-30"
        );
        assert_eq!(
            days(Every::Month, "2024-01-30", "2024-03-30"),
            "2024-01-30 2024-02-29 2024-03-30"
        );
    }
}
