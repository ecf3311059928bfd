//! The instants that a PIT or bridge should have rows for.

use std::collections::BTreeSet;

use crate::model::Instants;
use crate::value::Ldts;
use crate::value::time::{DAY, Span};

/// `load_dates` are those of the sources behind the table.
pub fn wanted(instants: &Instants, load_dates: &BTreeSet<Ldts>) -> BTreeSet<Ldts> {
    let (Some(&first), Some(&newest)) = (load_dates.first(), load_dates.last()) else {
        return BTreeSet::new();
    };

    match *instants {
        Instants::Loads => load_dates.clone(),
        Instants::Listed(ref listed) => listed.iter().copied().collect(),
        Instants::Schedule {
            daily,
            weekly,
            monthly,
        } => {
            // Ages count from the newest load and not from the clock, so that the table is a
            // function of the vault.
            let is_kept = |midnight: &Ldts| {
                let age = Span(newest.0 - midnight.0);

                age <= daily
                    || (age <= weekly && midnight.is_monday())
                    || (age <= monthly && midnight.is_first_of_month())
            };

            let midnights = (first.next_midnight().0..=newest.0).step_by(DAY as usize);
            midnights.map(Ldts).filter(is_kept).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dates(texts: &[&str]) -> BTreeSet<Ldts> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn a_schedule_thins_out_with_age() {
        let schedule = Instants::Schedule {
            daily: Span(DAY),
            weekly: Span(14 * DAY),
            monthly: Span(60 * DAY),
        };

        let instants = wanted(&schedule, &dates(&["2024-01-15", "2024-03-15"]));

        let firsts = ["2024-02-01", "2024-03-01"];
        let mondays = ["2024-03-04", "2024-03-11"];
        let days = ["2024-03-14", "2024-03-15"];
        assert_eq!(instants, dates(&[firsts, mondays, days].concat()));
    }
}
