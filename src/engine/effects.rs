//! What a command has done to the raw vault so far. The derived tables and the ledger's entry
//! follow from it.

use std::collections::{BTreeMap, BTreeSet};

use super::handle::Engine;
use crate::error::Result;
use crate::hash::Tally;
use crate::ledger::LoadId;
use crate::model::{Element, Ident};
use crate::spill::Partitions;
use crate::store::rows::{self, Removal};
use crate::store::{Encoder, Txn};
use crate::value::Ldts;

pub struct Effects<'a> {
    engine: &'a Engine,
    pub tables: BTreeMap<Ident, TableEffects<'a>>,
}

#[derive(Default)]
pub struct TableEffects<'a> {
    /// The rows that were added, less those that were removed, by the load whose number they have.
    pub tallies: BTreeMap<LoadId, Tally>,
    /// The dates of the batches that were compared with the table.
    pub load_dates: BTreeSet<Ldts>,
    /// The earliest load date of a row that was added or removed.
    pub changed_from: Option<Ldts>,
    /// The keys of those rows. Added ones are kept only if a dimension needs them.
    pub changed_keys: Vec<Partitions<'a>>,
}

/// What one batch has added to one table.
pub struct Addition<'a> {
    pub load_id: LoadId,
    pub ldts: Ldts,
    pub tally: Tally,
    pub keys: Option<Partitions<'a>>,
}

impl<'a> Effects<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Effects {
            engine,
            tables: BTreeMap::new(),
        }
    }

    /// A place for the keys that a batch changes in this table, if a dimension needs to know them.
    pub fn new_key_set(&self, element: &Element) -> Option<Partitions<'a>> {
        let mut dimensions = self.engine.model().dimensions.iter();
        let is_needed = dimensions.any(|dimension| dimension.is_computed_from(&element.table));

        is_needed.then(|| Partitions::for_few_records(&self.engine.workspace))
    }

    pub fn add(&mut self, element: &Element, addition: Addition<'a>) {
        let table = self.table(element);

        *table.tallies.entry(addition.load_id).or_default() += addition.tally;
        table.load_dates.insert(addition.ldts);
        table.changed_keys.extend(addition.keys);

        if addition.tally.rows != 0 {
            table.note_change(addition.ldts);
        }
    }

    /// Deletes rows from a table, and counts them out. The rows before them are open again.
    pub fn remove(&mut self, txn: &Txn, element: &Element, removal: Removal) -> Result<()> {
        let keys = Partitions::new(&self.engine.workspace, 1);
        let table = self.table(element);
        let mut encoder = Encoder::new(element);

        let mut key_writer = keys.writer();
        rows::remove(txn, element, removal, |row, fields| {
            *table.tallies.entry(row.load_id).or_default() += -encoder.digest(row, fields);
            table.note_change(row.ldts);
            key_writer.push(&row.key, |_| ())
        })?;
        key_writer.finish()?;

        if element.has_end_dates() {
            keys.peek_keys(
                |record| record.hash_key(),
                |keys| rows::reopen(txn, element, keys),
            )?;
        }

        if !keys.is_empty() {
            table.changed_keys.push(keys);
        }
        Ok(())
    }

    /// Notes that the loads which feed a table have changed, although its rows have not.
    pub fn touch(&mut self, element: &Element) {
        self.table(element);
    }

    fn table(&mut self, element: &Element) -> &mut TableEffects<'a> {
        self.tables.entry(element.table.clone()).or_default()
    }
}

impl TableEffects<'_> {
    fn note_change(&mut self, ldts: Ldts) {
        self.changed_from = Some(self.changed_from.map_or(ldts, |known| known.min(ldts)));
    }
}
