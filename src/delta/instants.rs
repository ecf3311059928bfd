//! The instants that a PIT or bridge should have rows for.

use std::collections::BTreeSet;

use crate::model::Instants;
use crate::value::Ldts;
use crate::value::time::{DAY, Span};

/// `loads` are the load dates of the sources behind the table. Ages count from the newest, not from the clock, so the
/// table is a function of the vault.
pub fn wanted(instants: &Instants, loads: &BTreeSet<Ldts>) -> BTreeSet<Ldts> {
    let (Some(&first), Some(&newest)) = (loads.first(), loads.last()) else { return BTreeSet::new() };
    match instants {
        Instants::Loads => loads.clone(),
        Instants::Listed(listed) => listed.iter().copied().collect(),
        Instants::Schedule { daily, weekly, monthly } => {
            let midnights = (first.next_midnight().0..=newest.0).step_by(DAY as usize).map(Ldts);
            let kept = |day: &Ldts| {
                let age = Span(newest.0 - day.0);
                age <= *daily || (age <= *weekly && day.is_monday()) || (age <= *monthly && day.is_first_of_month())
            };
            midnights.filter(kept).collect()
        }
    }
}
