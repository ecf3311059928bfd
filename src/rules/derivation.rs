//! What a derived source must do next, to have its query's result at each load date of the tables that it reads.

use serde::{Deserialize, Serialize};

use crate::ledger::{Action, Entry, LoadId};
use crate::model::{Model, Source};
use crate::value::Ldts;

/// How far a derived source has come. Its JSON is part of the vault's format.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// The query that its batches come from.
    pub recipe: String,
    /// A digest of its columns, and of the shapes of the tables that it reads.
    pub shapes: String,
    /// It knows of the ledger's entries up to this position.
    pub position: i64,
    /// Its batches from this date on may be wrong or missing.
    pub stale_from: Option<Ldts>,
    /// The first erasure or purge since which it has not deleted its superseded batches.
    pub forgets_since: Option<LoadId>,
    /// One of the entries that it must forget for is an erasure, and not only a purge.
    pub is_erased: bool,
}

/// A standing batch of the derived source.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DerivedBatch {
    pub load: LoadId,
    pub ldts: Ldts,
}

/// What the ledger and the journal say of the dates ahead.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ahead {
    /// The first load date of a table that it reads, from the stale date on.
    pub input_date: Option<Ldts>,
    /// Its first batch from the stale date on, and not from before a purge.
    pub batch: Option<DerivedBatch>,
    pub purged_before: Option<Ldts>,
    /// Only while it forgets: the date of its first batch that is stored as a difference from a superseded one.
    pub entangled_date: Option<Ldts>,
    /// Only while it forgets: a batch that a purge has kept, and that differs from what the query now gives.
    pub outdated_batch: Option<LoadId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// The query's result becomes the batch of this date, unless that has the same rows.
    Derive(Ldts),
    /// The same, but the batch is written anew in any case.
    Rewrite(Ldts),
    /// No table that it reads has a load of this batch's date any more.
    Withdraw(LoadId),
    /// Its superseded batches and their old rows go.
    Forget,
    Done,
}

impl Progress {
    pub fn make_stale_from(&mut self, date: Ldts) {
        self.stale_from = Some(self.stale_from.map_or(date, |known| known.min(date)));
    }

    /// Takes note of the ledger's next entry.
    pub fn hear(&mut self, model: &Model, source: &Source, entry: &Entry) {
        self.position = entry.position;
        if let Some(date) = earliest_change(model, source, entry) {
            self.make_stale_from(date);
        }

        // A superseded batch may hold the values of any erased person, also from a table that is no longer read.
        if entry.erases() || entry.purge.is_some() {
            self.forgets_since.get_or_insert(entry.load_id);
            self.is_erased |= entry.erases();
        }

        // A derived input passes erased values on until it forgets them, so its readers must then forget again.
        let is_by_input = |input: &Source| *input.name == entry.source;
        if entry.action == Action::Forget
            && self.forgets_since.is_none()
            && model.derived_inputs(source).any(is_by_input)
        {
            self.forgets_since = Some(entry.load_id);
            self.is_erased = true;
        }
    }

    pub fn next_step(&self, ahead: Ahead) -> Step {
        let stale = self.stale_from.and_then(|_| first_stale_step(ahead));

        // Dates are taken in order. A batch that is withdrawn need not be rewritten first.
        if let Some((date, step)) = stale {
            let comes_first = match (ahead.entangled_date, step) {
                (None, _) => true,
                (Some(entangled), Step::Withdraw(_)) => date <= entangled,
                (Some(entangled), _) => date < entangled,
            };
            if comes_first {
                return step;
            }
        }

        // No standing batch may need a superseded one, or hold an erased value, when it forgets.
        if let Some(date) = ahead.entangled_date {
            return Step::Rewrite(date);
        }
        if let Some(load) = ahead.outdated_batch {
            return Step::Withdraw(load);
        }
        if self.forgets_since.is_some() {
            return Step::Forget;
        }
        Step::Done
    }

    /// Takes note that a step has been taken.
    pub fn pass(&mut self, step: Step) {
        match step {
            Step::Derive(date) | Step::Rewrite(date) => {
                self.stale_from = self.stale_from.map(|from| from.max(Ldts(date.0 + 1)));
            }
            Step::Withdraw(_) => {}
            Step::Forget | Step::Done => {
                self.stale_from = None;
                self.forgets_since = None;
                self.is_erased = false;
            }
        }
    }
}

/// The step for the first stale date, with that date.
fn first_stale_step(ahead: Ahead) -> Option<(Ldts, Step)> {
    // The date of a purge stands for all earlier ones.
    let first_date = ahead.purged_before.unwrap_or(Ldts::GHOST);
    let input_date = ahead.input_date.map(|date| date.max(first_date));

    match ahead.batch {
        Some(DerivedBatch { load, ldts }) if input_date.is_none_or(|date| ldts < date) => {
            // No input has a load of this batch's date. Only the batch at the date of a purge stays.
            let step = if ldts == first_date {
                Step::Derive(ldts)
            } else {
                Step::Withdraw(load)
            };
            Some((ldts, step))
        }
        _ => input_date.map(|date| (date, Step::Derive(date))),
    }
}

/// The earliest date at which an entry may have changed what a derived source reads.
fn earliest_change(model: &Model, source: &Source, entry: &Entry) -> Option<Ldts> {
    if let Some(purge) = &entry.purge {
        return Some(purge.before);
    }

    let elements = model.read_by(source);
    let is_read = |table: &str| elements.iter().any(|element| *element.table == *table);

    // A hub that ignores letter case shows each key as its earliest batch spelled it. A derived source's own
    // batches do not count here, or one that feeds the hub would make itself stale for ever.
    let is_by_derived = model.source(&entry.source).is_ok_and(Source::is_derived);
    let spells_keys = |table: &str| {
        let mut ancestors = elements.iter().flat_map(|element| element.ancestors());
        !is_by_derived
            && ancestors.any(|ancestor| *ancestor.table == *table && ancestor.ignore_case)
    };
    let restated = entry
        .restated
        .iter()
        .filter(|restated| is_read(&restated.table) || spells_keys(&restated.table));
    let first_restated = restated.map(|restated| restated.from).min();

    let is_of_input = elements
        .iter()
        .any(|element| element.sources.iter().any(|name| **name == entry.source));
    let has_written = entry.written.keys().any(|table| is_read(table));
    let entry_date = match entry.action {
        Action::Load | Action::Undo if is_of_input || has_written => Some(entry.first_ldts()),
        Action::Backfill | Action::Rebuild if has_written => Some(Ldts::GHOST),
        _ => None,
    };
    entry_date.into_iter().chain(first_restated).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STALE: Option<Ldts> = Some(Ldts(0));

    fn step(stale_from: Option<Ldts>, forgets: bool, ahead: Ahead) -> Step {
        let progress = Progress {
            stale_from,
            forgets_since: forgets.then_some(LoadId(1)),
            ..Progress::default()
        };
        progress.next_step(ahead)
    }

    fn ahead(input_date: Option<i64>, batch_date: Option<i64>) -> Ahead {
        Ahead {
            input_date: input_date.map(Ldts),
            batch: batch_date.map(|date| DerivedBatch {
                load: LoadId(7),
                ldts: Ldts(date),
            }),
            ..Ahead::default()
        }
    }

    #[test]
    fn it_has_a_batch_for_each_date_of_its_inputs_and_for_no_other() {
        assert_eq!(
            step(STALE, false, ahead(Some(2), Some(3))),
            Step::Derive(Ldts(2))
        );
        assert_eq!(
            step(STALE, false, ahead(Some(3), Some(3))),
            Step::Derive(Ldts(3))
        );
        assert_eq!(
            step(STALE, false, ahead(Some(4), Some(3))),
            Step::Withdraw(LoadId(7))
        );
        assert_eq!(
            step(STALE, false, ahead(None, Some(3))),
            Step::Withdraw(LoadId(7))
        );
        assert_eq!(step(STALE, false, ahead(None, None)), Step::Done);
    }

    #[test]
    fn the_date_of_a_purge_stands_for_all_earlier_ones() {
        let purged = |ahead| Ahead {
            purged_before: Some(Ldts(5)),
            ..ahead
        };

        assert_eq!(
            step(STALE, false, purged(ahead(Some(2), Some(6)))),
            Step::Derive(Ldts(5))
        );
        assert_eq!(
            step(STALE, false, purged(ahead(Some(6), Some(5)))),
            Step::Derive(Ldts(5))
        );
    }

    #[test]
    fn it_forgets_only_once_no_standing_batch_needs_a_superseded_one() {
        let entangled = |ahead| Ahead {
            entangled_date: Some(Ldts(3)),
            ..ahead
        };

        assert_eq!(
            step(STALE, true, entangled(ahead(Some(2), Some(2)))),
            Step::Derive(Ldts(2))
        );
        assert_eq!(
            step(STALE, true, entangled(ahead(Some(3), Some(3)))),
            Step::Rewrite(Ldts(3))
        );
        assert_eq!(
            step(STALE, true, entangled(ahead(None, Some(3)))),
            Step::Withdraw(LoadId(7))
        );
        assert_eq!(
            step(None, true, entangled(ahead(None, None))),
            Step::Rewrite(Ldts(3))
        );
        assert_eq!(step(None, true, ahead(None, None)), Step::Forget);
    }
}
