//! Saying which loads an answer rests on.

use crate::error::{Refusal, Result};
use crate::ledger::{Entry, Ledger};
use crate::value::Ldts;

/// The loads that a table or a source has had.
pub struct Basis<'a> {
    name: &'a str,
    loads: Vec<&'a Entry>,
}

impl<'a> Basis<'a> {
    pub fn of_table(ledger: &'a Ledger, table: &'a str) -> Self {
        let loads = ledger
            .standing()
            .filter(|load| ledger.has_fed(load.load_id, table));

        Basis {
            name: table,
            loads: loads.collect(),
        }
    }

    pub fn of_source(ledger: &'a Ledger, source: &'a str) -> Self {
        let loads = ledger.standing().filter(|load| load.source == source);

        Basis {
            name: source,
            loads: loads.collect(),
        }
    }

    /// In the order of their load dates.
    pub fn loads(&self) -> impl Iterator<Item = &'a Entry> + use<'a> {
        let mut loads = self.loads.clone();
        loads.sort_by_key(|load| load.place_in_history());
        loads.into_iter()
    }

    /// The newest load that has begun by an instant, or of all.
    pub fn newest(&self, at: Option<Ldts>) -> Option<&'a Entry> {
        let loads = self
            .loads
            .iter()
            .copied()
            .filter(|load| at.is_none_or(|at| load.first_ldts() <= at));

        loads.max_by_key(|load| load.place_in_history())
    }

    /// Says which load an answer about this instant rests on, or that there is none.
    pub fn note(&self, at: Option<Ldts>) -> String {
        if let Some(load) = self.newest(at) {
            return format!("{} is as of {}", self.name, load.describe());
        }

        match (self.loads().next(), at) {
            (Some(first), Some(at)) => format!(
                "{} is before the first load of {}, which is {}; nothing is known of that time",
                at.as_instant_or_day(),
                self.name,
                first.describe()
            ),
            _ => format!("{} has had no load yet", self.name),
        }
    }

    /// Refuses an instant before the first load, where a sum of 0 would wrongly say that the source had no rows.
    pub fn check_has_load(&self, at: Option<Ldts>) -> Result<()> {
        match self.newest(at) {
            Some(_) => Ok(()),
            None => Err(Refusal::Unanswerable(self.note(at)).into()),
        }
    }
}
