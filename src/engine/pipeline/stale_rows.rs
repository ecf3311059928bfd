//! Counting the rows that a load skips, because they are older than what the vault has.

use crate::index::Origin;

#[derive(Default)]
pub struct StaleRows {
    /// The most rows that any one table has skipped, plus the stale events. A row is mostly stale in
    /// all of its satellites, and must not count for each.
    pub count: u64,
    /// The stale rows of the table that has skipped the fewest, and the stale events.
    fewest: Option<Vec<Origin>>,
}

impl StaleRows {
    /// The rows that the table with the fewest has skipped. The other tables have mostly skipped them too.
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

    /// Stale events never reach a table, so they count on top of the tables' rows.
    pub(super) fn add_events(&mut self, events: &[Origin]) {
        self.count += events.len() as u64;
        self.fewest.get_or_insert_default().extend(events);
    }
}
