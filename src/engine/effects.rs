//! What a command has done to the raw vault so far. The derived tables (dimensions, PITs, bridges and summaries)
//! and the ledger's entry follow from it.

use std::collections::{BTreeMap, BTreeSet};

use super::derived::FirstRows;
use super::handle::Engine;
use crate::hash::Tally;
use crate::ledger::{Entry, Ledger, LoadId, Restated};
use crate::model::{Element, Ident};
use crate::spill::Partitions;
use crate::value::Ldts;

pub struct Effects<'a> {
    engine: &'a Engine,
    /// The number of the command's own entry.
    pub entry: LoadId,
    /// The ledger before the command, if the command restates history.
    pub before: Option<&'a Ledger>,
    pub tables: BTreeMap<Ident, TableEffects<'a>>,
    /// Bad rows that the command has found in old batches.
    pub rows_quarantined: u64,
    /// The rows that it removes go into `restated_rows`. Only a purge keeps none.
    pub keeps_old_rows: bool,
    /// What a first load has kept for its dimensions.
    pub first_rows: Vec<FirstRows<'a>>,
    /// The dimensions that have been built from `first_rows`, with the rows written to each.
    pub built_dimensions: BTreeMap<Ident, u64>,
}

#[derive(Default)]
pub struct TableEffects<'a> {
    /// The rows that were added, less those that were removed, by the load whose number they have.
    pub tallies: BTreeMap<LoadId, Tally>,
    /// The table was rebuilt, and `tallies` has all of its rows.
    pub was_rebuilt: bool,
    /// The dates of the batches that the table has got.
    pub load_dates: BTreeSet<Ldts>,
    /// The earliest load date of a row that was added or removed.
    pub changed_from: Option<Ldts>,
    /// The latest load date of such a row.
    pub changed_until: Option<Ldts>,
    /// The latest load date of a restated group's row, whether or not that row has changed.
    pub restated_until: Option<Ldts>,
    /// The keys that have gained rows, if a derived table must know.
    pub added: Vec<Partitions<'a>>,
    /// The same for the keys that have lost some.
    pub removed: Vec<Partitions<'a>>,
    /// How the table's past has changed, if it has.
    pub restated: Option<Restated>,
    pub counts: RowCounts,
}

/// What a restatement has done to a table's rows. A row has changed if its key and load date have stayed.
#[derive(Clone, Copy, Default)]
pub struct RowCounts {
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
}

impl RowCounts {
    /// Counts a key and load date whose rows differ.
    pub fn add(&mut self, stored: usize, wanted: usize) {
        self.added += wanted.saturating_sub(stored) as u64;
        self.removed += stored.saturating_sub(wanted) as u64;
        self.changed += stored.min(wanted) as u64;
    }
}

/// What one batch has added to one table.
pub struct Addition<'a> {
    pub load_id: LoadId,
    pub ldts: Ldts,
    pub tally: Tally,
    pub keys: Option<Partitions<'a>>,
}

impl<'a> Effects<'a> {
    /// For the load of a source's newest batch.
    pub fn new(engine: &'a Engine, entry: LoadId) -> Self {
        Effects {
            engine,
            entry,
            before: None,
            tables: BTreeMap::new(),
            rows_quarantined: 0,
            keeps_old_rows: true,
            first_rows: Vec::new(),
            built_dimensions: BTreeMap::new(),
        }
    }

    pub fn of_restatement(engine: &'a Engine, before: &'a Ledger, entry: LoadId) -> Self {
        Effects {
            before: Some(before),
            ..Effects::new(engine, entry)
        }
    }

    /// A place for the keys that a batch adds rows of, if a derived table needs them.
    pub fn new_key_set(&self, element: &Element) -> Option<Partitions<'a>> {
        let is_needed = self.engine.model().follows_keys_of(element);
        is_needed.then(|| Partitions::for_few_records(&self.engine.workspace))
    }

    /// Whether rows that the command adds to a table change its past. A new table has none.
    pub fn restates(&self, element: &Element) -> bool {
        self.before.is_some_and(|ledger| {
            let mut loads = ledger.expected.keys();
            loads.any(|&load| ledger.has_fed(load, &element.table))
        })
    }

    pub fn add(&mut self, element: &Element, addition: Addition<'a>) {
        let table = self.table(element);
        *table.tallies.entry(addition.load_id).or_default() += addition.tally;
        table.load_dates.insert(addition.ldts);

        if addition.tally.rows != 0 {
            table.note_change(addition.ldts);
            table.added.extend(addition.keys);
        }
    }

    /// Notes that the loads which feed a table have changed, even if its rows have not.
    pub fn touch(&mut self, element: &Element) {
        self.table(element);
    }

    /// Notes that a load has fed a table, even if it has changed nothing there.
    pub fn note_fed(&mut self, element: &Element, load: &Entry) {
        let table = self.table(element);
        table.tallies.entry(load.load_id).or_default();
        table.load_dates.insert(load.ldts);
    }

    /// Whether a restated group of a table has, or has had, a row with a later load date than this.
    pub fn has_restated_after(&self, element: &Element, ldts: Ldts) -> bool {
        let table = self.tables.get(&element.table);
        table.is_some_and(|table| table.restated_until > Some(ldts))
    }

    pub fn table(&mut self, element: &Element) -> &mut TableEffects<'a> {
        self.tables.entry(element.table.clone()).or_default()
    }
}

impl<'a> TableEffects<'a> {
    pub fn note_change(&mut self, ldts: Ldts) {
        self.changed_from = Some(self.changed_from.map_or(ldts, |from| from.min(ldts)));
        self.changed_until = self.changed_until.max(Some(ldts));
    }

    /// Adds another thread's or step's effects. At most one of the two has `restated`, since a command restates a table once.
    pub fn merge(&mut self, other: TableEffects<'a>) {
        for (load, tally) in other.tallies {
            *self.tallies.entry(load).or_default() += tally;
        }
        for ldts in [other.changed_from, other.changed_until]
            .into_iter()
            .flatten()
        {
            self.note_change(ldts);
        }

        self.counts.added += other.counts.added;
        self.counts.removed += other.counts.removed;
        self.counts.changed += other.counts.changed;
        self.was_rebuilt |= other.was_rebuilt;
        self.load_dates.extend(other.load_dates);
        self.restated_until = self.restated_until.max(other.restated_until);
        self.added.extend(other.added);
        self.removed.extend(other.removed);
        self.restated = self.restated.take().or(other.restated);
    }
}
