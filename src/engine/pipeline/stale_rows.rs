//! Counting the rows that a load skips, because they are older than what the vault has.

use crate::index::Origin;

#[derive(Default)]
pub struct StaleRows {
    /// How many the table skipped that skipped the most. A row is mostly stale in all of its
    /// satellites, and must not count for each.
    pub count: u64,
    /// Those of the table that skipped the fewest.
    fewest: Option<Vec<Origin>>,
}

impl StaleRows {
    /// Those that the table with the fewest has skipped. The others have mostly skipped them too.
    pub fn of_least_stale_table(&self) -> &[Origin] {
        self.fewest.as_deref().unwrap_or_default()
    }

    pub(super) fn add(&mut self, of_table: Vec<Origin>) {
        self.count = self.count.max(of_table.len() as u64);

        if self
            .fewest
            .as_ref()
            .is_none_or(|fewest| of_table.len() < fewest.len())
        {
            self.fewest = Some(of_table);
        }
    }

    /// These never reached a table.
    pub(super) fn add_events(&mut self, events: &[Origin]) {
        self.count += events.len() as u64;
        self.fewest.get_or_insert_default().extend(events);
    }
}
