//! Whether a later delivery has made up for a source's failure.
//!
//! One source may be run with several values of a variable, such as one for each region. The success of one region then
//! says nothing of another.

use crate::ledger::{Entry, Ledger, has_variables};
use crate::value::Ldts;
use crate::value::time::DAY;

/// Values that have not been tried again for this long, while others deliver, are taken to be out of use.
const OUT_OF_USE_AFTER: i64 = 7 * DAY;

pub struct Failure<'a> {
    /// When it last happened.
    pub at: Ldts,
    /// For each input that has variables, a digest of their values.
    pub variables: &'a [String],
}

impl Failure<'_> {
    /// Whether it still needs attention. `asked_for` has the digests of the variables that `status` was given.
    /// A delivery with those ends any earlier failure, as after a wrong connection was mended.
    pub fn stands(&self, ledger: &Ledger, source: &str, asked_for: &[String]) -> bool {
        let is_of_source = |load: &Entry| load.source == source;

        let loads = ledger.loads().filter(|load| is_of_source(load));
        let loads = loads.map(|load| (load.started_at, &load.inputs));
        let retries = ledger.retries.iter();
        let retries = retries
            .filter(|retry| ledger.load(retry.load_id).is_some_and(is_of_source))
            .map(|retry| (retry.skipped_at, &retry.inputs));

        let mut later = loads.rev().chain(retries).filter(|&(at, _)| at > self.at);
        !later.any(|(at, inputs)| {
            self.variables.is_empty()
                || has_variables(inputs, self.variables)
                || has_variables(inputs, asked_for)
                || at.0 - self.at.0 > OUT_OF_USE_AFTER
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ledger::InputRecord;

    fn stands_after(region: &str, day: i64, asked_for: &[String]) -> bool {
        let input = InputRecord {
            variables: Some(region.into()),
            ..InputRecord::default()
        };
        let load = Entry {
            started_at: Ldts(day * DAY),
            inputs: vec![input],
            ..Entry::default()
        };
        let failure = Failure {
            at: Ldts(DAY),
            variables: &["north".into()],
        };

        failure.stands(&Ledger::new(vec![load]), "", asked_for)
    }

    #[test]
    fn only_a_later_delivery_of_the_same_region_ends_a_failure() {
        assert!(stands_after("north", 0, &[]));
        assert!(stands_after("south", 2, &[]));
        assert!(!stands_after("north", 2, &[]));
    }

    #[test]
    fn a_region_that_is_not_asked_for_or_out_of_use_does_not_count() {
        assert!(!stands_after("south", 2, &["south".into()]));
        assert!(!stands_after("south", 9, &[]));
    }
}
