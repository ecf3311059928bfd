//! Writing the differences between a table and its history. The rows that go are kept in the table
//! `restated_rows`, so that nothing is rewritten unseen.

use std::collections::BTreeMap;

use super::difference::Comparison;
use super::planner::{ChangedDate, Changes, Mode, plan};
use super::stored::stored_rows;
use crate::engine::effects::Effects;
use crate::engine::handle::{Engine, Progress};
use crate::error::Result;
use crate::hash::HashKey;
use crate::ledger::Restated;
use crate::model::Element;
use crate::spill::{Block, BlockStore, Partitions, Record};
use crate::store::restated::{self, OldRow};
use crate::store::rows::{self, MANY_ROWS};
use crate::store::{Builder, NewRows, SendRows, Txn};
use crate::value::Ldts;
use crate::value::packing::Unpacker;

/// A write to one table. It takes two steps, so that the table can be made anew between them.
pub struct TableWrite<'w, 'a> {
    pub engine: &'a Engine,
    pub txn: &'w Txn,
    pub element: &'a Element,
    pub mode: Mode,
    /// Whether the table's history is being rewritten, so that its new rows are recorded too.
    pub has_past: bool,
}

/// The rows that a table must still get, once its old ones are gone.
pub enum MissingRows<'w, 'a> {
    /// The rows for COPY, which had to wait until the old ones were removed.
    Encoded(Vec<Block>, Box<Changes<'a>>),
    /// All wanted rows. No old row has to go first, so they are sent while they are being encoded.
    All(&'w Partitions<'w>),
}

/// Replaces the rows of some keys in a hub or link, for a load that names those keys at an earlier date.
pub fn replace_rows<'a>(
    engine: &'a Engine,
    txn: &Txn,
    element: &'a Element,
    wanted: &Partitions,
    effects: &mut Effects<'a>,
) -> Result<()> {
    let comparison = Comparison {
        element,
        may_stay: &|_, _| false,
        compares_load_ids: true,
        prefers_stored_row: true,
    };

    let stored = Partitions::new(&engine.workspace, 1);
    let mut writer = stored.writer();
    wanted.peek_keys(
        |record| record.hash_key(),
        |keys| {
            let rows = stored_rows(txn, &engine.workspace, element, Some(keys))?;
            rows.peek_all(|record| writer.push(&record.hash_key(), |out| out.extend(record.body)))
        },
    )?;
    writer.finish()?;

    let write = TableWrite {
        engine,
        txn,
        element,
        mode: Mode::Differences,
        has_past: true,
    };
    let missing = write.remove_old_rows(comparison, wanted, &stored, effects)?;
    write.add_new_rows(missing, None, effects)
}

/// Adds rows that no stored row depends on. A hub or link keeps the earlier of a key's two rows.
pub fn add_rows<'a>(
    engine: &'a Engine,
    txn: &Txn,
    builder: Option<&Builder>,
    element: &'a Element,
    rows: &Partitions,
    effects: &mut Effects<'a>,
) -> Result<()> {
    let comparison = Comparison::of_new_rows(element);
    let stored = stored_rows(txn, &engine.workspace, element, None)?;

    let write = TableWrite {
        engine,
        txn,
        element,
        mode: Mode::Differences,
        has_past: effects.restates(element),
    };
    let missing = write.remove_old_rows(comparison, rows, &stored, effects)?;
    write.add_new_rows(missing, builder, effects)
}

impl<'a> TableWrite<'_, 'a> {
    /// The first step. It consumes the stored rows, and removes those that differ from the wanted ones.
    pub fn remove_old_rows<'w>(
        &self,
        comparison: Comparison,
        wanted: &'w Partitions<'w>,
        stored: &Partitions,
        effects: &Effects,
    ) -> Result<MissingRows<'w, 'a>> {
        if stored.is_empty() {
            return Ok(MissingRows::All(wanted));
        }

        let store = BlockStore::new(&self.engine.workspace);
        let mut blocks = Vec::new();
        let mut changes = self.plan(comparison, wanted, stored, &mut |bytes| {
            blocks.push(store.put(bytes)?);
            Ok(())
        })?;

        self.keep_old_rows(&mut changes, effects)?;
        Ok(MissingRows::Encoded(blocks, Box::new(changes)))
    }

    /// The second step. It adds the missing rows, and corrects the end dates of the rows that have stayed.
    pub fn add_new_rows(
        &self,
        missing: MissingRows<'_, 'a>,
        builder: Option<&Builder>,
        effects: &mut Effects<'a>,
    ) -> Result<()> {
        let TableWrite {
            engine,
            txn,
            element,
            ..
        } = *self;
        let _span = tracing::info_span!("write", table = %element.table).entered();
        (engine.progress)(Progress::Writing {
            table: &element.table,
        });

        let changes = match missing {
            MissingRows::Encoded(blocks, changes) => {
                self.new_rows(changes.new_row_count, builder)?
                    .write(|_, send| {
                        for block in blocks {
                            send(block.read()?.into_owned())?;
                        }
                        Ok(changes.new_row_count)
                    })?;
                *changes
            }
            MissingRows::All(wanted) => self.add_first_rows(wanted, builder, effects)?,
        };

        changes
            .ended_keys
            .keys(|keys| rows::mend_end_dates(txn, element, &keys))?;

        effects.table(element).merge(changes.effects);
        Ok(())
    }

    /// Writes the rows of keys that have none so far.
    fn add_first_rows(
        &self,
        wanted: &Partitions,
        builder: Option<&Builder>,
        effects: &Effects,
    ) -> Result<Changes<'a>> {
        let comparison = Comparison::of_new_rows(self.element);
        let no_rows = Partitions::for_few_records(&self.engine.workspace);

        let mut planned = None;
        self.new_rows(wanted.len(), builder)?.write(|_, send| {
            let changes = self.plan(comparison, wanted, &no_rows, send)?;
            Ok(planned.insert(changes).new_row_count)
        })?;

        // No row goes, but `restated_rows` must show that these dates had none.
        let mut changes = planned.expect("a write that succeeds has asked for its rows");
        self.keep_old_rows(&mut changes, effects)?;
        Ok(changes)
    }

    fn plan(
        &self,
        comparison: Comparison,
        wanted: &Partitions,
        stored: &Partitions,
        send_new_rows: SendRows,
    ) -> Result<Changes<'a>> {
        plan(
            self.engine,
            comparison,
            wanted,
            stored,
            self.mode,
            self.has_past,
            send_new_rows,
        )
    }

    fn new_rows<'n>(&'n self, count: u64, builder: Option<&'n Builder>) -> Result<NewRows<'n>> {
        let mut new_rows = NewRows::new(self.txn, self.element.layout());
        if count >= MANY_ROWS {
            new_rows.prefer_bulk(self.engine.model(), builder, &[])?;
        }
        Ok(new_rows)
    }

    /// Moves the rows that go into `restated_rows`. A key and load date that had no rows gets an empty
    /// entry there. A purge deletes the old rows, and keeps nothing.
    fn keep_old_rows(&self, changes: &mut Changes, effects: &Effects) -> Result<()> {
        let TableWrite { txn, element, .. } = *self;
        let entry = effects.keeps_old_rows.then_some(effects.entry);
        let _span = tracing::info_span!("keep the old rows", table = %element.table).entered();
        let mut summary = Restated::nothing(&element.table);

        let read = |records: &[Record], chunk: &mut Vec<(HashKey, ChangedDate)>| {
            let dates = records
                .iter()
                .map(|record| Unpacker::new(record.body).deserialized());
            chunk.extend(dates.map(|date| (records[0].hash_key(), date)));
        };
        changes.changed_dates.chunks(read, |chunk| {
            let mut old_rows = Vec::new();
            let mut keys_by_date: BTreeMap<Ldts, Vec<HashKey>> = BTreeMap::new();

            for (key, date) in chunk {
                let ldts = Ldts(date.ldts);
                summary.from = summary.from.min(ldts);
                summary.removed += date.removed;
                summary.added += date.added;

                let old_row = |json| OldRow { key, ldts, json };
                if date.removed == 0 {
                    old_rows.push(old_row(None));
                } else if date.images.is_empty() {
                    keys_by_date.entry(ldts).or_default().push(key);
                }
                old_rows.extend(date.images.into_iter().map(Some).map(old_row));
            }

            // A table that is written anew is emptied as a whole afterwards.
            let removes = self.mode != Mode::Anew;
            for (ldts, keys) in keys_by_date {
                match entry {
                    Some(entry) => {
                        summary.old_rows +=
                            restated::keep(txn, entry, element, &keys, ldts, removes)?
                    }
                    None if removes => restated::discard(txn, element, &keys, ldts)?,
                    None => {}
                }
            }

            let Some(entry) = entry else {
                return Ok(());
            };
            for row in &old_rows {
                summary.old_rows += row.tally();
            }
            restated::add(txn, entry, element, &old_rows)
        })?;

        changes.effects.restated = Some(summary).filter(|summary| summary.old_rows.rows > 0);
        Ok(())
    }
}
