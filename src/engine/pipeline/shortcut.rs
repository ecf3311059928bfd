//! Comparing only what has changed since the previous snapshot.
//!
//! Staging has left out the lines that the previous snapshot has too. This stages those of them
//! that have a [dirty key](crate::rules::shortcut), and finds the keys of the rows that are gone.

use std::collections::HashMap;

use hashbrown::HashTable;

use super::context::LoadContext;
use super::fetch::is_lookup_cheaper;
use super::row_stager::RowStager;
use super::staged_batch::StagedBatch;
use super::stored_rows::Fetch;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::{Origin, TargetIndex};
use crate::journal::{Claims, Conversion, Reader};
use crate::rules::Operation;
use crate::rules::admission::LineKind;
use crate::rules::coverage::{CoverageFields, Extent};
use crate::rules::shortcut::{Base, KeyPrefix, tables_with_prefixes};
use crate::rules::window;
use crate::spill::{KEYS_PER_STATEMENT, Partitions};
use crate::store::stored;
use crate::value::Line;

/// The dirty keys of all tables may take this part of `--memory`.
const SHARE_FOR_DIRTY_KEYS: usize = 8;
/// What an added or removed row takes for its key and its prefix. A changed row counts as both.
const BYTES_PER_DIRTY_ROW: usize = 40;

/// The dirty keys of one table.
struct DirtyTable {
    target: TargetIndex,
    /// The keys' prefixes of the added and the removed rows, and of the stored rows that the base
    /// has not covered.
    prefixes: HashTable<KeyPrefix>,
    /// The prefixes that no added row has.
    unstaged: Vec<KeyPrefix>,
}

impl DirtyTable {
    #[inline]
    fn contains(&self, prefix: KeyPrefix) -> bool {
        self.prefixes
            .find(hash(&prefix), |known| *known == prefix)
            .is_some()
    }

    fn add_unstaged(&mut self, prefix: KeyPrefix) {
        if self.add(prefix) {
            self.unstaged.push(prefix);
        }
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
pub fn complete(context: &LoadContext, base: &Base, batch: &mut StagedBatch) -> Result<bool> {
    let _span = tracing::info_span!("find the dirty keys").entered();

    let Some(claims) = batch.claims() else {
        return Ok(false);
    };
    let recorded = context
        .source()
        .has_scopes()
        .then(|| batch.statistics.scopes.recorded(context.source()));
    if !base.is_last_word_on(recorded.as_deref()) || !is_worthwhile(context, claims, batch)? {
        return Ok(false);
    }

    let mut tables = dirty_tables(context, claims, batch)?;
    for table in &mut tables {
        let keys = newly_covered_keys(context, base, batch, table.target)?;
        if keys.len() > context.engine.workspace.most_listed_keys() as u64 {
            return Ok(false);
        }
        keys.peek_all(|record| {
            table.add_unstaged(KeyPrefix::of(&record.hash_key()));
            Ok(())
        })?;
    }

    stage_unchanged_rows(context, claims, &tables, batch)?;

    for table in tables {
        let target = table.target;
        batch.dirty_keys[target] = Some(whole_keys(context, batch, table)?);
    }
    Ok(true)
}

fn is_worthwhile(context: &LoadContext, claims: &Claims, batch: &StagedBatch) -> Result<bool> {
    let removed = claims.removed_rows();
    let mut dirty_rows = 0;
    for target in tables_with_prefixes(context.route) {
        let added = batch.staged[target].len();
        if !is_lookup_cheaper(context, target, added.max(removed))? {
            return Ok(false);
        }
        dirty_rows += (added + removed) as usize;
    }
    Ok(dirty_rows * BYTES_PER_DIRTY_ROW <= context.engine.workspace.memory / SHARE_FOR_DIRTY_KEYS)
}

/// The tables with the prefixes of the added and removed rows, in the order of a row's prefixes.
fn dirty_tables(
    context: &LoadContext,
    claims: &Claims,
    batch: &StagedBatch,
) -> Result<Vec<DirtyTable>> {
    let mut tables = Vec::new();

    for target in tables_with_prefixes(context.route) {
        let mut table = DirtyTable {
            target,
            prefixes: HashTable::new(),
            unstaged: Vec::new(),
        };

        batch.staged[target].peek_all(|record| {
            table.add(KeyPrefix::of(&record.hash_key()));
            Ok(())
        })?;
        tables.push(table);
    }

    claims.each_fate(|fate| {
        if fate.new_origin.is_none() {
            for (table, prefix) in tables.iter_mut().zip(fate.prefixes()) {
                table.add_unstaged(prefix);
            }
        }
    })?;

    Ok(tables)
}

/// The stored rows that the batch covers, and its base has not: those of a new scope, or of a later window.
fn newly_covered_keys<'a>(
    context: &LoadContext<'a>,
    base: &Base,
    batch: &StagedBatch,
    target: TargetIndex,
) -> Result<Partitions<'a>> {
    let source = context.source();
    let base = base.load;
    let extent = batch.extent(context);
    let keys = Partitions::for_few_records(&context.engine.workspace);
    let Some(fields) = CoverageFields::of(source, context.route.targets[target]) else {
        return Ok(keys);
    };

    let mut fetch = Fetch::new(context, target, &keys).only_covered();
    if let Some(recorded) = &base.scopes
        && let Some(scopes) = &extent.scopes.beyond(source, recorded)
    {
        fetch.covered_rows(&fields, Extent { scopes, ..extent })?;
    }
    if let Some(field) = &fields.window
        && let Some(window) = &window::beyond(field.ty, context.coverage, &base.coverage)
    {
        fetch.covered_rows(&fields, Extent { window, ..extent })?;
    }

    fetch.finish()?;
    Ok(keys)
}

/// Stages the unchanged rows that have a dirty key. They are read from the journal.
fn stage_unchanged_rows(
    context: &LoadContext,
    claims: &Claims,
    tables: &[DirtyTable],
    batch: &StagedBatch,
) -> Result<()> {
    let engine = context.engine;

    let mut new_origins: HashMap<Origin, Origin> = HashMap::new();
    claims.each_fate(|fate| {
        let mut keys = tables.iter().zip(fate.prefixes());

        if let Some(new_origin) = fate.new_origin
            && keys.any(|(table, prefix)| table.contains(prefix))
        {
            new_origins.insert(fate.old_origin(), new_origin);
        }
    })?;
    if new_origins.is_empty() {
        return Ok(());
    }

    let previous = claims.previous;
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
        // A row from before the window has been staged already.
        if stager.admission.admit(line) == LineKind::BeforeWindow {
            return Ok(());
        }
        stager.stage_where(line, Operation::Upsert, is_dirty)
    })?;

    for (stager, _) in workers {
        stager.finish()?;
    }
    Ok(())
}

/// The dirty keys in full. The staged rows have theirs, and the rest are looked up in the table by
/// their prefixes.
fn whole_keys(
    context: &LoadContext,
    batch: &StagedBatch,
    mut table: DirtyTable,
) -> Result<Vec<HashKey>> {
    let element = context.route.targets[table.target];
    let staged_rows = batch.staged[table.target].len() as usize;
    let mut keys = Vec::with_capacity(staged_rows + table.unstaged.len());
    batch.staged[table.target].peek_all(|record| {
        keys.push(record.hash_key());
        Ok(())
    })?;

    table.unstaged.sort_unstable();
    for prefixes in table.unstaged.chunks(KEYS_PER_STATEMENT) {
        keys.extend(stored::keys_starting_with(context.txn, element, prefixes)?);
    }

    keys.sort_unstable();
    keys.dedup();
    Ok(keys)
}
