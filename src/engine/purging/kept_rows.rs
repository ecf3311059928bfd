//! The rows that a purge must give to the tables, because the merged batches would not.
//!
//! Mostly there are none. A transactional link has some if a snapshot has lost its rows, and a satellite if an
//! untracked value is older than the source's. Such a group is given whole, and the merged batch has no word on it.

use std::collections::{BTreeMap, HashMap};

use super::batches::old_loads;
use super::groups::{content, file_by_group, in_force, move_to, ownerless_fields, read_group};
use super::kept_keys::{Note, TableOutput, keep_key, note_need, note_row};
use super::positions::{self, last_reset};
use crate::engine::restate::{Fill, Standing};
use crate::engine::rows::TableRow;
use crate::engine::{Engine, restate};
use crate::error::Result;
use crate::journal::given::{Given, GivenBatch, GivenWriter};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Ident};
use crate::spill::{Partitions, each_key};
use crate::store::{Txn, rows};
use crate::value::Ldts;

pub struct Keeper<'a> {
    engine: &'a Engine,
    txn: &'a Txn,
    /// The ledger with the purge's own entry.
    ledger: &'a Ledger,
    before: Ldts,
    /// The loads that have stood before that date, by source.
    old_loads: BTreeMap<&'a str, Vec<&'a Entry>>,
    /// For each hub and standard link, the [`Note`]s about its keys.
    keys: BTreeMap<&'a Ident, Partitions<'a>>,
}

impl<'a> Keeper<'a> {
    /// `earlier` is the ledger before the purge.
    pub fn new(
        engine: &'a Engine,
        txn: &'a Txn,
        earlier: &'a Ledger,
        ledger: &'a Ledger,
        before: Ldts,
    ) -> Self {
        let key_tables = engine
            .model()
            .elements
            .iter()
            .filter(|element| element.stores_only_keys());
        let keys =
            key_tables.map(|element| (&element.table, Partitions::new(&engine.workspace, 2)));

        Keeper {
            engine,
            txn,
            ledger,
            before,
            old_loads: old_loads(earlier, before),
            keys: keys.collect(),
        }
    }

    /// Each table with the loads that it has after the purge.
    pub fn fills(&self) -> Vec<Fill<'a>> {
        let fill = |element: &'a Element| {
            let has_fed = |load: &Entry| self.ledger.has_fed(load.load_id, &element.table);
            let later = self
                .ledger
                .standing()
                .filter(|load| load.ldts >= self.before && has_fed(load));

            let mut loads = self.kept_loads(element);
            loads.extend(later);
            Fill { element, loads }
        };

        self.engine
            .model()
            .elements
            .iter()
            .map(|element| fill(element))
            .collect()
    }

    /// The last instant that the purge reaches.
    fn last_instant(&self) -> Ldts {
        Ldts(self.before.0 - 1)
    }

    /// The loads that stand for a table's old ones. A table with versions has only that of its last source.
    fn kept_loads(&self, element: &Element) -> Vec<&'a Entry> {
        let mut feeders = Vec::new();

        for loads in self.old_loads.values() {
            let last_feeder = loads
                .iter()
                .rfind(|load| self.ledger.has_fed(load.load_id, &element.table));
            feeders.extend(last_feeder.zip(loads.last()));
        }

        feeders.sort_by_key(|(feeder, _)| feeder.place_in_history());
        if !element.stores_only_keys() {
            feeders.drain(..feeders.len().saturating_sub(1));
        }
        feeders.into_iter().map(|(_, &kept)| kept).collect()
    }

    /// Stores the given history of each table anew.
    pub fn store_given_history(&self, fills: &[Fill<'a>]) -> Result<()> {
        let Keeper {
            engine,
            txn,
            ledger,
            ..
        } = *self;
        let mut standing = Standing::of(ledger, None);
        for Fill { element, loads } in fills {
            standing.rebuild(element, loads);
        }

        let elements = Vec::from_iter(fills.iter().map(|fill| fill.element));

        // Children come first, since their given rows need keys in their parents.
        restate::merged_rows(engine, txn, &standing, &elements, |element, rows| {
            self.store_table(element, rows)
        })
    }

    fn store_table(&self, element: &Element, merged_rows: &Partitions) -> Result<()> {
        let Keeper { engine, txn, .. } = *self;
        let parents = element.parents().into_iter().filter_map(|parent| {
            Some((parent.role, self.keys.get(&parent.element.table)?.writer()))
        });
        let mut out = TableOutput {
            given: GivenWriter::new(&engine.workspace, Some(element)),
            parents: parents.collect(),
        };

        self.copy_later_rows(element, &mut out)?;
        let kept_loads = self.kept_loads(element);
        out.given
            .header
            .loads
            .extend(kept_loads.iter().map(|load| load.load_id));

        if element.stores_only_keys() {
            self.keep_keys(element, merged_rows, &mut out)?;
        } else if let [load] = kept_loads[..] {
            self.keep_groups(element, load, merged_rows, &mut out)?;
            positions::keep(
                engine,
                txn,
                &self.old_loads[&load.source[..]],
                &element.table,
                &mut out.given,
            )?;
        }

        out.parents
            .into_iter()
            .try_for_each(|(_, writer)| writer.finish())?;
        out.given.save(txn, &element.table)
    }

    /// The given rows from the purge's date on stay as they are. An import that reaches past the date also keeps what it
    /// shows then.
    fn copy_later_rows(&self, element: &Element, out: &mut TableOutput) -> Result<()> {
        let Some(stored) = GivenBatch::find(self.txn, &element.table)? else {
            return Ok(());
        };

        let stays = |id: LoadId| {
            let load = self.ledger.load(id);
            load.is_some_and(|load| {
                load.ldts >= self.before
                    && self.ledger.undone_by(load).is_none()
                    && self.ledger.is_given(load)
            })
        };
        out.given
            .header
            .loads
            .extend(stored.header.loads.iter().filter(|&&load| stays(load)));

        out.given
            .header
            .owner_columns
            .clone_from(&stored.header.owner_columns);

        let workspace = &self.engine.workspace;
        let earlier = Partitions::new(workspace, 1);
        let mut writer = self.keys.get(&element.table).unwrap_or(&earlier).writer();
        let is_for_this_table = |id| {
            self.ledger
                .load(id)
                .is_some_and(|load| load.is_import_into(&element.table))
        };

        stored.read(self.txn, workspace, Some(element), |given| {
            let row = match given {
                Given::Row(technical, fields) if stays(technical.load_id) => TableRow {
                    technical: technical.clone(),
                    fields: fields.clone(),
                },
                Given::Row(row, _)
                    if row.ldts >= self.before && self.ledger.is_undone_import(row.load_id) =>
                {
                    return out.given.add(given);
                }
                Given::Row(..) | Given::Position(..) => return Ok(()),
            };

            if row.technical.ldts >= self.before {
                out.add(&row)
            } else if !element.stores_only_keys() {
                file_by_group(element, &row.technical, &row.fields, &mut writer)
            } else if is_for_this_table(row.technical.load_id) {
                // Nothing tells which rows of a standard link had ended.
                out.add(&row)
            } else {
                note_row(
                    &mut writer,
                    Note::Imported,
                    element,
                    &row.technical,
                    &row.fields,
                )
            }
        })?;
        writer.finish()?;

        each_key(&earlier, None, &mut [out], |out, group, _| {
            // The table does not show an imported version that repeats the one before it.
            let mut rows = read_group(element, group);
            rows.dedup_by(|row, before| row.repeats(element, before));

            in_force(element, rows)
                .iter()
                .try_for_each(|row| out.add(row))
        })
    }

    /// Gives rows to the groups that the merged batch would get wrong. It is for a table with
    /// versions, counters or transactions.
    fn keep_groups(
        &self,
        element: &Element,
        load: &Entry,
        merged_rows: &Partitions,
        out: &mut TableOutput,
    ) -> Result<()> {
        let workspace = &self.engine.workspace;
        let [stored, merged] = [(); 2].map(|()| Partitions::new(workspace, 2));

        let mut writer = stored.writer();
        rows::with_business_keys(
            self.txn,
            element,
            None,
            self.last_instant(),
            |technical, fields| file_by_group(element, technical, fields, &mut writer),
        )?;
        writer.finish()?;

        let mut writer = merged.writer();
        merged_rows.peek_all(|record| {
            let row = TableRow::read(element, &record);
            file_by_group(element, &row.technical, &row.fields, &mut writer)
        })?;
        writer.finish()?;

        let reset = last_reset(&self.old_loads[&load.source[..]]);
        let untracked = Vec::from_iter(
            element
                .payload()
                .iter()
                .filter(|field| !element.tracked.contains(field)),
        );
        let ownerless =
            ownerless_fields(&self.engine.model().source_of_load(&load.source), element);
        each_key(&stored, Some(&merged), &mut [out], |out, stored, merged| {
            let merged = read_group(element, merged);
            let mut kept = in_force(element, read_group(element, stored));

            // An untracked field keeps its stored value, with two exceptions. One is a personal value
            // whose owner no later erasure could tell.
            for (row, merged) in kept.iter_mut().zip(&merged) {
                for &field in &untracked {
                    // The other is an order from before a reset, which must not count again under a later date.
                    let is_void_order =
                        element.order() == Some(field) && row.technical.ldts < reset;

                    if is_void_order || ownerless.contains(&field) {
                        row.fields.set(field, merged.fields.get(field));
                    } else if row.fields.get(field) != merged.fields.get(field) {
                        let name = element.fields[field].first_name().to_string();
                        out.given.header.overtaken_fields.insert(name);
                    }
                }
            }
            for row in &mut kept {
                move_to(element, row, load);
            }

            // The group needs given rows only if the merged batch would give it others.
            let content_of = |row| content(element, row);
            if kept
                .iter()
                .map(content_of)
                .eq(merged.iter().map(content_of))
            {
                return Ok(());
            }
            if kept.is_empty() {
                return out.add_placeholder(element, &merged[0]);
            }
            kept.iter().try_for_each(|row| out.add(row))
        })
    }

    /// A hub or a standard link keeps the keys that the merged batches name, in its stored spelling,
    /// and the keys that given rows need.
    fn keep_keys(
        &self,
        element: &Element,
        merged_rows: &Partitions,
        out: &mut TableOutput,
    ) -> Result<()> {
        let keys = &self.keys[&element.table];
        let only_records = self.loads_with_no_other_record(element);

        let mut writer = keys.writer();
        rows::with_business_keys(
            self.txn,
            element,
            None,
            self.last_instant(),
            |technical, fields| {
                if let Some(kept) = only_records.get(&technical.load_id) {
                    note_need(&mut writer, technical.key, kept.place_in_history())?;
                }
                note_row(&mut writer, Note::Stored, element, technical, fields)
            },
        )?;
        writer.finish()?;

        each_key(
            keys,
            Some(merged_rows),
            &mut [out],
            |out, records, merged| keep_key(element, records, merged, out),
        )
    }

    /// The old loads that get no merged batch, and have fed no child of the table. Each comes with the load that
    /// stands for it. Nothing tells which of their keys had ended, so all stay.
    fn loads_with_no_other_record(&self, element: &Element) -> HashMap<LoadId, &'a Entry> {
        let elements = self.engine.model().elements.iter();
        let children = Vec::from_iter(elements.filter(|child| {
            child
                .parents()
                .iter()
                .any(|parent| parent.element.table == element.table)
        }));
        let mut found = HashMap::new();

        for loads in self.old_loads.values() {
            let Some(&kept) = loads.last().filter(|kept| self.ledger.is_given(kept)) else {
                continue;
            };

            let has_fed_a_child = |load: &Entry| {
                children
                    .iter()
                    .any(|child| self.ledger.has_fed(load.load_id, &child.table))
            };
            found.extend(
                loads
                    .iter()
                    .filter(|load| !has_fed_a_child(load))
                    .map(|load| (load.load_id, kept)),
            );
        }
        found
    }
}
