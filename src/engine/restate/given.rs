//! Reading and rewriting a table's [given history](crate::journal::given).

use std::collections::{BTreeMap, HashSet};

use super::upgrade;
use crate::engine::Engine;
use crate::engine::rows::{PackedRow, TableRow};
use crate::error::Result;
use crate::hash::{HashKey, Hasher};
use crate::journal::given::{Given, GivenBatch, GivenWriter};
use crate::ledger::{Entry, Ledger, LoadId};
use crate::model::{Element, Storage};
use crate::rules::grouping::Grouper;
use crate::rules::restatement::Affected;
use crate::spill::{Partitions, Record, Writer, each_key};
use crate::store::{TechnicalColumns, Txn};
use crate::value::Fields;
use crate::value::packing::put_serialized;

/// The packed rows that some loads have given to some groups. The given positions go to `positions`.
pub fn read<'e>(
    engine: &'e Engine,
    txn: &Txn,
    ledger: &Ledger,
    element: &Element,
    groups: &Affected,
    loads: &[&Entry],
    positions: &mut Writer,
) -> Result<Partitions<'e>> {
    let rows = Partitions::new(&engine.workspace, 1);
    let mut writer = rows.writer();
    let mut grouper = Grouper::default();

    let counting = HashSet::<LoadId>::from_iter(loads.iter().map(|load| load.load_id));
    let mut take = |given: Given| match given {
        Given::Position(key, row) => positions.push(&key, |out| put_serialized(&row, out)),
        Given::Row(row, fields) => {
            let group = grouper.group_of(element, row.key, Fields::of(fields));
            if !counting.contains(&row.load_id) || !groups.includes(&group) {
                return Ok(());
            }
            writer.push(&row.key, |out| PackedRow::put(element, row, fields, out))
        }
    };

    let stored = GivenBatch::find(txn, &element.table)?;
    if let Some(stored) = &stored {
        stored.read(txn, &engine.workspace, Some(element), &mut take)?;
    }
    upgrade::read(
        txn,
        ledger,
        element,
        &upgrade::pending(ledger, stored.as_ref(), loads),
        take,
    )?;

    writer.finish()?;
    Ok(rows)
}

/// Stores a table's given history anew, under today's fields.
pub struct Rewriting<'a> {
    pub element: &'a Element,
    /// Whether a load's rows stay.
    pub keeps_load: &'a dyn Fn(LoadId) -> bool,
    pub keeps_position: &'a dyn Fn(&HashKey) -> bool,
}

impl Rewriting<'_> {
    /// `change` sees each row, and returns whether it is to be hashed anew.
    pub fn run(
        &self,
        engine: &Engine,
        txn: &Txn,
        mut change: impl FnMut(&mut TableRow) -> bool,
    ) -> Result<()> {
        let element = self.element;
        let workspace = &engine.workspace;
        let Some(stored) = GivenBatch::find(txn, &element.table)? else {
            return Ok(());
        };

        let mut new = GivenWriter::new(workspace, Some(element));
        new.continue_from(&stored.header);
        new.header.loads.retain(|&load| (self.keeps_load)(load));

        // Rows whose keys change may meet others, so both kinds are filed by key.
        let changed = Partitions::new(workspace, 2);
        let unchanged = Partitions::new(workspace, 2);
        let mut changed_writer = changed.writer();
        let mut unchanged_writer = unchanged.writer();
        stored.read(txn, workspace, Some(element), |given| {
            let mut row = match given {
                Given::Position(key, _) if (self.keeps_position)(&key) => return new.add(given),
                Given::Position(..) => return Ok(()),
                Given::Row(technical, fields) => TableRow {
                    technical: technical.clone(),
                    fields: fields.clone(),
                },
            };

            let has_changed = change(&mut row);
            if !(self.keeps_load)(row.technical.load_id) {
                return Ok(());
            }
            let writer = if has_changed {
                row.hash_anew(element);
                &mut changed_writer
            } else {
                &mut unchanged_writer
            };
            writer.push(&row.technical.key, |out| {
                PackedRow::put(element, &row.technical, &row.fields, out)
            })
        })?;
        unchanged_writer.finish()?;
        changed_writer.finish()?;

        let mut workers = [new];
        each_key(
            &changed,
            Some(&unchanged),
            &mut workers,
            |new, changed, unchanged| {
                let read = |record: &Record| TableRow::read(element, record);
                let mut rows = Vec::from_iter(changed.iter().chain(unchanged).map(read));

                if !changed.is_empty() {
                    rows.iter_mut().for_each(|row| row.hash_anew(element));
                    rows = merged(element, rows);
                }
                rows.iter()
                    .try_for_each(|row| new.add(Given::Row(&row.technical, &row.fields)))
            },
        )?;

        let [new] = workers;
        new.save(txn, &element.table)
    }
}

/// Rows that nothing tells apart any more become one.
fn merged(element: &Element, rows: Vec<TableRow>) -> Vec<TableRow> {
    let mut versions: BTreeMap<_, Vec<TableRow>> = BTreeMap::new();
    for row in rows {
        let TechnicalColumns {
            key,
            ldts,
            seq,
            load_id,
            ..
        } = row.technical;
        versions
            .entry((key, ldts, seq, load_id))
            .or_default()
            .push(row);
    }

    let mut merged = Vec::new();
    for mut rows in versions.into_values() {
        if rows.iter().all(TableRow::is_placeholder) {
            rows.truncate(1);
        } else if element.storage() == Storage::Counters {
            rows[0].technical.counter = rows.iter().map(|row| row.technical.counter).sum();
            rows.truncate(usize::from(rows[0].technical.counter != 0));
        } else if element.traits().has_members {
            form_set(&mut rows);
        }
        merged.extend(rows);
    }
    merged
}

/// Each row has its own hashdiff so far, and gets that of the set.
fn form_set(members: &mut Vec<TableRow>) {
    members.sort_by_key(|row| row.technical.hashdiff);
    members.dedup_by_key(|row| row.technical.hashdiff);

    let hashdiff = Hasher::set(members.iter().map(|row| row.technical.hashdiff));
    for (row, member) in members.iter_mut().zip(1..) {
        row.technical.hashdiff = hashdiff;
        row.technical.member = member;
    }
}
