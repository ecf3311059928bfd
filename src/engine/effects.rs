//! What a command has done to the raw vault so far. The derived tables, the record of restated
//! rows and the ledger's entry follow from it.

use std::collections::{BTreeMap, BTreeSet};

use super::handle::Engine;
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Ident};
use crate::rules::ghost;
use crate::spill::{Partitions, Record, Writer};
use crate::store::restated::{self, Image};
use crate::store::{Encoder, Txn, rows};
use crate::value::Ldts;
use crate::value::packing::{Unpacker, put_bytes};

pub struct Effects<'a> {
    engine: &'a Engine,
    /// The ledger before the command, if the command restates history.
    pub before: Option<&'a Ledger>,
    pub tables: BTreeMap<Ident, TableEffects<'a>>,
    /// Bad rows that the command has found in old batches.
    pub rows_quarantined: u64,
}

#[derive(Default)]
pub struct TableEffects<'a> {
    /// The rows that were added, less those that were removed, by the load whose number they have.
    pub tallies: BTreeMap<LoadId, Tally>,
    /// All rows were removed at first, and `tallies` does not count those.
    pub is_emptied: bool,
    /// The dates of the batches that were compared with the table.
    pub load_dates: BTreeSet<Ldts>,
    /// The earliest load date of a row that was added or removed.
    pub changed_from: Option<Ldts>,
    /// The latest such date.
    changed_until: Option<Ldts>,
    /// The load date from which the rows of restated keys were removed.
    pub removed_from: Option<Ldts>,
    /// The keys of the added rows, if anything needs them.
    pub added: Vec<Partitions<'a>>,
    /// The [`Image`]s of the removed rows.
    pub removed: Vec<Partitions<'a>>,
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
    pub fn new(engine: &'a Engine) -> Self {
        Effects {
            engine,
            before: None,
            tables: BTreeMap::new(),
            rows_quarantined: 0,
        }
    }

    pub fn of_restatement(engine: &'a Engine, before: &'a Ledger) -> Self {
        Effects {
            before: Some(before),
            ..Effects::new(engine)
        }
    }

    /// Empty effects for work that may be rolled back. If it is not, [`Effects::merge`] adds them.
    pub fn fork(&self) -> Self {
        Effects {
            before: self.before,
            ..Effects::new(self.engine)
        }
    }

    pub fn merge(&mut self, other: Effects<'a>) {
        self.rows_quarantined += other.rows_quarantined;

        for (name, other) in other.tables {
            let table = self.tables.entry(name).or_default();

            for (load, tally) in other.tallies {
                *table.tallies.entry(load).or_default() += tally;
            }
            table.load_dates.extend(other.load_dates);
            table.changed_from = earlier(table.changed_from, other.changed_from);
            table.changed_until = table.changed_until.max(other.changed_until);
            table.removed_from = earlier(table.removed_from, other.removed_from);
            table.added.extend(other.added);
            table.removed.extend(other.removed);
        }
    }

    /// A place for the keys that a batch adds rows of, if a derived table or the record needs them.
    pub fn new_key_set(&self, element: &Element) -> Option<Partitions<'a>> {
        let has_derived_table = self.engine.model().tables_behind([element]).len() > 1;

        (has_derived_table || self.restates(element))
            .then(|| Partitions::for_few_records(&self.engine.workspace))
    }

    /// Whether rows that the command adds to a table change its past. A new table has none.
    pub fn restates(&self, element: &Element) -> bool {
        self.before.is_some_and(|ledger| {
            ledger
                .expected
                .keys()
                .any(|&load| ledger.has_fed(load, &element.table))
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

    /// Deletes the rows of some keys, or of all, from a load date on. The rows before them are
    /// open again.
    pub fn remove(
        &mut self,
        txn: &Txn,
        element: &Element,
        keys: Option<&[HashKey]>,
        from: Ldts,
    ) -> Result<()> {
        self.keep_images(element, from, |each| {
            restated::images(txn, element, keys, from, each)
        })?;

        let table = self.table(element);
        let mut encoder = Encoder::new(element);
        let mut has_removed = false;
        rows::remove(txn, element, keys, from, |row, fields| {
            *table.tallies.entry(row.load_id).or_default() += -encoder.digest(row, fields);
            has_removed = true;
            Ok(())
        })?;

        if has_removed
            && element.has_end_dates()
            && let Some(removed) = table.removed.last()
        {
            removed.peek_keys(
                |record| record.hash_key(),
                |keys| rows::reopen(txn, element, keys),
            )?;
        }
        Ok(())
    }

    /// Notes that a table is about to be emptied. `old_hk` is the hash key's column, if the table is
    /// sound enough to read.
    pub fn empty(&mut self, txn: &Txn, element: &Element, old_hk: Option<&Ident>) -> Result<()> {
        self.table(element).is_emptied = true;

        self.keep_images(element, ghost::LDTS, |each| match old_hk {
            Some(hk) => restated::images_of_old_table(txn, &element.table, hk, each),
            None => Ok(()),
        })
    }

    /// Notes that the loads which feed a table have changed, even if its rows have not.
    pub fn touch(&mut self, element: &Element) {
        self.table(element);
    }

    /// Notes that a load has fed a table, even if it has changed nothing there.
    pub fn note_fed(&mut self, element: &Element, load: &Entry) {
        let nothing = Addition {
            load_id: load.load_id,
            ldts: load.ldts,
            tally: Tally::default(),
            keys: None,
        };

        self.add(element, nothing);
    }

    pub fn note_removal_from(&mut self, element: &Element, from: Ldts) {
        let table = self.table(element);

        table.removed_from = earlier(table.removed_from, Some(from));
    }

    /// Whether a row with a later load date than this was added to a table, or removed from it.
    pub fn has_changed_after(&self, element: &Element, ldts: Ldts) -> bool {
        let table = self.tables.get(&element.table);

        table.is_some_and(|table| table.changed_until > Some(ldts))
    }

    /// Whether a table has fewer rows of a load than it had.
    pub fn has_lost_rows(&self, element: &Element, load: LoadId) -> bool {
        let tally = self
            .tables
            .get(&element.table)
            .and_then(|table| table.tallies.get(&load));

        tally.is_some_and(|tally| tally.rows < 0)
    }

    fn keep_images(
        &mut self,
        element: &Element,
        from: Ldts,
        read: impl FnOnce(&mut dyn FnMut(Image) -> Result<()>) -> Result<()>,
    ) -> Result<()> {
        let images = Partitions::new(&self.engine.workspace, 1);
        self.note_removal_from(element, from);
        let table = self.table(element);

        let mut writer = images.writer();
        read(&mut |image| {
            table.note_change(image.ldts);
            put_image(&image, &mut writer)
        })?;
        writer.finish()?;

        if !images.is_empty() {
            table.removed.push(images);
        }
        Ok(())
    }

    fn table(&mut self, element: &Element) -> &mut TableEffects<'a> {
        self.tables.entry(element.table.clone()).or_default()
    }
}

impl TableEffects<'_> {
    fn note_change(&mut self, ldts: Ldts) {
        self.changed_from = earlier(self.changed_from, Some(ldts));
        self.changed_until = self.changed_until.max(Some(ldts));
    }
}

fn earlier(first: Option<Ldts>, second: Option<Ldts>) -> Option<Ldts> {
    first.into_iter().chain(second).min()
}

fn put_image(image: &Image, writer: &mut Writer) -> Result<()> {
    writer.push(&image.key, |out| {
        out.extend(image.ldts.0.to_ne_bytes());
        put_bytes(image.json.as_bytes(), out);
    })
}

/// The image in a record of [`TableEffects::removed`].
pub fn read_image(record: &Record) -> Image {
    let mut body = Unpacker::new(record.body);

    Image {
        key: record.hash_key(),
        ldts: Ldts(i64::from_ne_bytes(body.array())),
        json: body.text().into(),
    }
}
