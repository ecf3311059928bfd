//! Writing the differences between a table and its history. The rows that go are kept in the table
//! `restated_rows`, so that nothing is rewritten unseen.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::difference::{Comparison, DateRows};
use super::stored::stored_rows;
use crate::engine::effects::{Effects, TableEffects};
use crate::engine::handle::{Engine, Progress};
use crate::engine::rows::TableRow;
use crate::error::Result;
use crate::hash::{HashKey, Tally};
use crate::ledger::{LoadId, Restated};
use crate::model::Element;
use crate::spill::{Block, BlockStore, Partitions, Record, Writer, groups, in_order};
use crate::store::restated::{self, OldRow};
use crate::store::rows::{self, MANY_ROWS};
use crate::store::{Builder, Copy, Encoder, NewRows, Txn};
use crate::value::packing::{Unpacker, put_serialized};
use crate::value::{Fields, Ldts};

/// What becomes of a table's rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Only those that differ are replaced.
    Differences,
    /// The same, and the ledger gets a new digest of all.
    Rebuild,
    /// All are written anew, since the old table is emptied or dropped.
    Anew,
}

/// What is to be done to one table. Its rows go in two steps, so that it can be made anew between them.
pub struct TableWrite<'a> {
    engine: &'a Engine,
    element: &'a Element,
    mode: Mode,
    /// The [`ChangedDate`]s of each key.
    changed: Partitions<'a>,
    /// The keys with a row that stays, and gets another end date.
    ended_keys: Partitions<'a>,
    /// The rows for COPY, in the order of their keys.
    new_rows: Vec<Block>,
    new_row_count: u64,
    effects: TableEffects<'a>,
}

/// A load date at which a key's rows change.
#[derive(Serialize, Deserialize)]
struct ChangedDate {
    ldts: i64,
    removed: u64,
    added: u64,
    /// The removed rows, if they have been read as JSON already.
    images: Vec<String>,
}

/// One thread's share of working the differences out.
struct Planner<'p, 'a> {
    mode: Mode,
    has_past: bool,
    encoder: Encoder<'p>,
    row: TableRow,
    changed: Writer<'p>,
    ended_keys: Writer<'p>,
    /// The keys that gain and that lose rows, if a derived table must know.
    keys: Option<[Writer<'p>; 2]>,
    new_row_count: u64,
    effects: TableEffects<'a>,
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

    let mut write = TableWrite::plan(
        engine,
        element,
        comparison,
        [wanted, &stored],
        Mode::Differences,
        true,
    )?;
    write.remove_old_rows(txn, Some(effects.entry))?;
    write.add_new_rows(txn, None, effects)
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
    let comparison = Comparison {
        element,
        may_stay: &|_, _| true,
        compares_load_ids: true,
        prefers_stored_row: true,
    };
    let stored = stored_rows(txn, &engine.workspace, element, None)?;

    let mut write = TableWrite::plan(
        engine,
        element,
        comparison,
        [rows, &stored],
        Mode::Differences,
        effects.restates(element),
    )?;
    write.remove_old_rows(txn, Some(effects.entry))?;
    write.add_new_rows(txn, builder, effects)
}

impl<'a> TableWrite<'a> {
    /// Uses the wanted and the stored rows up. A table that `has_past` records its new rows too.
    pub fn plan(
        engine: &'a Engine,
        element: &'a Element,
        comparison: Comparison,
        [wanted, stored]: [&Partitions; 2],
        mode: Mode,
        has_past: bool,
    ) -> Result<Self> {
        let _span = tracing::info_span!("compare", table = %element.table).entered();
        let workspace = &engine.workspace;
        let new_set = || Partitions::for_few_records(workspace);
        let changed = new_set();
        let ended_keys = new_set();
        let keys = engine
            .model()
            .follows_keys_of(element)
            .then(|| [new_set(), new_set()]);

        let new_planner = |_| Planner {
            mode,
            has_past,
            encoder: Encoder::new(element),
            row: TableRow::ghost(element),
            changed: changed.writer(),
            ended_keys: ended_keys.writer(),
            keys: keys
                .as_ref()
                .map(|keys| keys.each_ref().map(Partitions::writer)),
            new_row_count: 0,
            effects: TableEffects::default(),
        };
        let mut planners = Vec::from_iter((0..workspace.threads).map(new_planner));

        let plan_partition =
            |planner: &mut Planner, partition, send: &mut dyn FnMut(Vec<u8>) -> Result<()>| {
                let mut out = Vec::new();
                groups(wanted, stored, partition, &mut |wanted, stored| {
                    comparison.each_date(wanted, stored, |rows| planner.take(&rows, &mut out))?;
                    if out.len() < Copy::CHUNK {
                        return Ok(());
                    }
                    send(std::mem::take(&mut out))
                })?;
                if out.is_empty() { Ok(()) } else { send(out) }
            };
        let store = BlockStore::new(workspace);
        let mut new_rows = Vec::new();
        in_order(&mut planners, plan_partition, |bytes| {
            new_rows.push(store.put(bytes)?);
            Ok(())
        })?;

        let mut effects = TableEffects {
            was_rebuilt: mode != Mode::Differences,
            ..TableEffects::default()
        };
        let mut new_row_count = 0;
        for planner in planners {
            let writers = planner.keys.into_iter().flatten();
            writers
                .chain([planner.changed, planner.ended_keys])
                .try_for_each(Writer::finish)?;
            new_row_count += planner.new_row_count;
            effects.merge(planner.effects);
        }
        if let Some([added, removed]) = keys {
            effects
                .added
                .extend(Some(added).filter(|keys| !keys.is_empty()));
            effects
                .removed
                .extend(Some(removed).filter(|keys| !keys.is_empty()));
        }

        Ok(TableWrite {
            engine,
            element,
            mode,
            changed,
            ended_keys,
            new_rows,
            new_row_count,
            effects,
        })
    }

    /// Moves the rows that go into `restated_rows`, as those of this entry. A key and load date that had
    /// no rows gets a row with none there. With no entry, they are only deleted.
    pub fn remove_old_rows(&mut self, txn: &Txn, entry: Option<LoadId>) -> Result<()> {
        let element = self.element;
        let _span = tracing::info_span!("keep the old rows", table = %element.table).entered();
        let mut summary = Restated::nothing(&element.table);

        let read = |records: &[Record], chunk: &mut Vec<(HashKey, ChangedDate)>| {
            let dates = records
                .iter()
                .map(|record| Unpacker::new(record.body).deserialized());
            chunk.extend(dates.map(|date| (records[0].hash_key(), date)));
        };
        self.changed.chunks(read, |chunk| {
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

        self.effects.restated = Some(summary).filter(|summary| summary.old_rows.rows > 0);
        Ok(())
    }

    pub fn add_new_rows(
        self,
        txn: &Txn,
        builder: Option<&Builder>,
        effects: &mut Effects<'a>,
    ) -> Result<()> {
        let TableWrite {
            engine, element, ..
        } = self;
        let _span = tracing::info_span!("write", table = %element.table).entered();
        (engine.progress)(Progress::Writing {
            table: &element.table,
        });

        let mut new_rows = NewRows::new(txn, element.layout());
        if self.new_row_count >= MANY_ROWS {
            new_rows.prefer_bulk(engine.model(), builder, &[])?;
        }
        new_rows.write(|_, send| {
            for block in self.new_rows {
                send(block.read()?.into_owned())?;
            }
            Ok(self.new_row_count)
        })?;

        self.ended_keys
            .keys(|keys| rows::mend_end_dates(txn, element, &keys))?;

        effects.table(element).merge(self.effects);
        Ok(())
    }
}

impl Planner<'_, '_> {
    /// Appends the rows for COPY to `out`.
    #[inline]
    fn take(&mut self, rows: &DateRows, out: &mut Vec<u8>) -> Result<()> {
        let is_written = !rows.are_same || self.mode == Mode::Anew;
        self.effects.restated_until = self.effects.restated_until.max(Some(rows.ldts));

        if is_written || self.mode == Mode::Rebuild {
            let length = out.len();
            for packed in rows.wanted {
                self.row.unpack(rows.key, packed);
                let tally =
                    self.encoder
                        .row(&self.row.technical, Fields::of(&self.row.fields), out);
                self.add_tally(packed.load_id, tally);
            }
            if is_written {
                self.new_row_count += rows.wanted.len() as u64;
            } else {
                out.truncate(length);
            }
        }

        let mut pairs = rows.wanted.iter().zip(rows.stored);
        if !is_written && pairs.any(|(wanted, stored)| wanted.ledts != stored.ledts) {
            self.ended_keys.push(&rows.key, |_| ())?;
        }
        if rows.are_same {
            return Ok(());
        }
        self.note_change(rows)
    }

    fn note_change(&mut self, rows: &DateRows) -> Result<()> {
        self.effects.note_change(rows.ldts);
        self.effects
            .counts
            .add(rows.stored.len(), rows.wanted.len());
        if self.mode == Mode::Differences {
            for packed in rows.stored {
                self.row.unpack(rows.key, packed);
                let tally = self.encoder.digest(&self.row.technical, &self.row.fields);
                self.add_tally(packed.load_id, -tally);
            }
        }

        if let Some([added, removed]) = &mut self.keys {
            let keys = if rows.stored.is_empty() {
                added
            } else {
                removed
            };
            keys.push(&rows.key, |_| ())?;
        }
        if !self.has_past && rows.stored.is_empty() {
            return Ok(());
        }

        let date = ChangedDate {
            ldts: rows.ldts.0,
            removed: rows.stored.len() as u64,
            added: rows.wanted.len() as u64,
            images: rows
                .stored
                .iter()
                .filter_map(|row| row.json())
                .map(String::from)
                .collect(),
        };
        self.changed
            .push(&rows.key, |out| put_serialized(&date, out))
    }

    #[inline]
    fn add_tally(&mut self, load: LoadId, tally: Tally) {
        *self.effects.tallies.entry(load).or_default() += tally;
    }
}
