//! Comparing only what has changed since the previous snapshot.
//!
//! Staging has left out the lines that the previous snapshot has too. This stages those of them
//! that have a [dirty key](crate::rules::shortcut), and finds the keys of the rows that are gone.

use std::collections::HashMap;

use hashbrown::HashTable;

use super::context::{LoadContext, Shortcut};
use super::fetch::is_lookup_cheaper;
use super::row_stager::RowStager;
use super::staged_batch::StagedBatch;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::{Origin, TargetIndex};
use crate::journal::{Conversion, Previous, Reader};
use crate::rules::Operation;
use crate::rules::shortcut::{KeyPrefix, tables_with_prefixes};
use crate::rules::shrink::has_shrunk;
use crate::spill::KEYS_PER_STATEMENT;
use crate::store::stored;
use crate::value::Line;

/// The dirty keys of one table.
struct DirtyTable {
    target: TargetIndex,
    /// Of the added and the removed rows.
    prefixes: HashTable<KeyPrefix>,
    /// Those of them that no added row has.
    only_removed: Vec<KeyPrefix>,
}

impl DirtyTable {
    #[inline]
    fn contains(&self, prefix: KeyPrefix) -> bool {
        self.prefixes
            .find(hash(&prefix), |own| *own == prefix)
            .is_some()
    }

    /// Returns whether it is new.
    fn add(&mut self, prefix: KeyPrefix) -> bool {
        let is_new = !self.contains(prefix);

        if is_new {
            self.prefixes.insert_unique(hash(&prefix), prefix, hash);
        }
        is_new
    }
}

/// A prefix is as good as random.
#[inline]
fn hash(prefix: &KeyPrefix) -> u64 {
    u64::from_ne_bytes(prefix.0)
}

/// Sets the batch's `dirty_keys`. Returns false if it must be staged in full after all.
pub fn complete(
    context: &LoadContext,
    shortcut: Shortcut,
    batch: &mut StagedBatch,
) -> Result<bool> {
    let _span = tracing::info_span!("find the dirty keys").entered();
    if !is_worthwhile(context, shortcut, batch)? {
        return Ok(false);
    }

    let previous = shortcut.previous;

    let tables = dirty_tables(context, previous, batch)?;
    stage_unchanged_rows(context, previous, &tables, batch)?;

    for table in tables {
        let target = table.target;
        batch.dirty_keys[target] = Some(whole_keys(context, batch, table)?);
    }
    Ok(true)
}

fn is_worthwhile(context: &LoadContext, shortcut: Shortcut, batch: &StagedBatch) -> Result<bool> {
    // A smaller snapshot may trip the shrink guard, which needs all stored rows.
    let max_shrink = context.source().controls.max_shrink;
    if has_shrunk(max_shrink, batch.statistics.rows, shortcut.rows_before) {
        return Ok(false);
    }

    let removed = shortcut
        .previous
        .fates()
        .filter(|fate| fate.new_origin.is_none())
        .count() as u64;
    for target in tables_with_prefixes(context.route) {
        let added = batch.staged[target].len();

        let fits_in_memory = added + removed <= context.engine.workspace.most_listed_keys() as u64;
        if !fits_in_memory || !is_lookup_cheaper(context, target, added.max(removed))? {
            return Ok(false);
        }
    }

    Ok(true)
}

/// In the order of each row's prefixes.
fn dirty_tables(
    context: &LoadContext,
    previous: &Previous,
    batch: &StagedBatch,
) -> Result<Vec<DirtyTable>> {
    let mut tables = Vec::new();

    for target in tables_with_prefixes(context.route) {
        let mut table = DirtyTable {
            target,
            prefixes: HashTable::new(),
            only_removed: Vec::new(),
        };

        batch.staged[target].peek_all(|record| {
            table.add(KeyPrefix::of(&record.hash_key()));
            Ok(())
        })?;
        tables.push(table);
    }

    for removed in previous.fates().filter(|fate| fate.new_origin.is_none()) {
        for (table, &prefix) in tables.iter_mut().zip(removed.prefixes) {
            if table.add(prefix) {
                table.only_removed.push(prefix);
            }
        }
    }

    Ok(tables)
}

/// Stages the unchanged rows that have a dirty key. They are read from the journal.
fn stage_unchanged_rows(
    context: &LoadContext,
    previous: &Previous,
    tables: &[DirtyTable],
    batch: &StagedBatch,
) -> Result<()> {
    let engine = context.engine;

    let mut new_origins: HashMap<Origin, Origin> = HashMap::new();
    for fate in previous.fates() {
        let mut keys = tables.iter().zip(fate.prefixes);

        if let Some(new_origin) = fate.new_origin
            && keys.any(|(table, &prefix)| table.contains(prefix))
        {
            new_origins.insert(fate.old_origin, new_origin);
        }
    }
    if new_origins.is_empty() {
        return Ok(());
    }

    let description = previous.header.description.clone();
    let conversion = Conversion::new(
        engine.model(),
        context.source(),
        &previous.journal,
        description,
    )?;
    let is_dirty = |target, key: &HashKey| {
        let mut tables = tables.iter();
        tables.any(|table| table.target == target && table.contains(KeyPrefix::of(key)))
    };

    let new_worker = |_| (RowStager::new(context, batch), Line::default());
    let mut workers: Vec<_> = (0..engine.workspace.threads).map(new_worker).collect();

    let rows = Reader::new(context.txn, &engine.workspace).batch(&previous.journal)?;
    rows.read(&mut workers, |(stager, line), old_origin, bytes| {
        let Some(&origin) = new_origins.get(&old_origin) else {
            return Ok(());
        };

        conversion.decode(origin, bytes, line)?;
        stager.admission.admit(line);
        stager.stage_where(line, Operation::Upsert, is_dirty)
    })?;

    for (stager, _) in workers {
        stager.finish()?;
    }
    Ok(())
}

/// The staged rows have their keys. Those of the removed rows are found in the table.
fn whole_keys(
    context: &LoadContext,
    batch: &StagedBatch,
    mut table: DirtyTable,
) -> Result<Vec<HashKey>> {
    let element = context.route.targets[table.target];
    let mut keys = Vec::new();

    batch.staged[table.target].peek_all(|record| {
        keys.push(record.hash_key());
        Ok(())
    })?;

    table.only_removed.sort_unstable();
    for prefixes in table.only_removed.chunks(KEYS_PER_STATEMENT) {
        keys.extend(stored::keys_starting_with(context.txn, element, prefixes)?);
    }

    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}
