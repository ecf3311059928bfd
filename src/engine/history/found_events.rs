//! The events that a search has found of some rows of a change stream. History then need not read all of them again.

use std::collections::BTreeMap;

use crate::index::Origin;
use crate::ledger::LoadId;
use crate::rules::restatement::Affected;

pub struct FoundEvents {
    source: String,
    rows: Affected,
    /// Every event of those rows, and every truncate, as the journal has it.
    by_load: BTreeMap<LoadId, Vec<(Origin, Vec<u8>)>>,
    bytes: usize,
}

impl FoundEvents {
    pub(super) fn new(source: &str, rows: &Affected) -> Self {
        FoundEvents {
            source: source.into(),
            rows: rows.clone(),
            by_load: BTreeMap::new(),
            bytes: 0,
        }
    }

    /// Returns `None` once they take more than `most_bytes`.
    pub(super) fn with(
        mut self,
        load: LoadId,
        origin: Origin,
        event: &[u8],
        most_bytes: usize,
    ) -> Option<Self> {
        self.by_load
            .entry(load)
            .or_default()
            .push((origin, event.into()));
        self.bytes += size_of::<(Origin, Vec<u8>)>() + event.len();

        (self.bytes <= most_bytes).then_some(self)
    }

    /// Adds what another thread has found.
    pub(super) fn merged(mut self, other: FoundEvents) -> Self {
        for (load, events) in other.by_load {
            self.by_load.entry(load).or_default().extend(events);
        }
        self
    }

    /// Whether it has all events of these rows of a source.
    pub(super) fn covers(&self, source: &str, rows: &Affected) -> bool {
        let Affected::Groups(rows) = rows else {
            return false;
        };

        self.source == source && rows.iter().all(|row| self.rows.includes(row))
    }

    pub(super) fn of_load(&self, load: LoadId) -> &[(Origin, Vec<u8>)] {
        self.by_load.get(&load).map_or(&[], Vec::as_slice)
    }
}
