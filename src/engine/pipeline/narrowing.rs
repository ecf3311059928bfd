//! Sparing a replay the keys that have the same rows as in the batch before.
//!
//! A restatement may take 10,000 keys through 20 snapshots, and few of them change from one to the
//! next. This is the [shortcut](crate::rules::shortcut) of a daily load, with the rows at hand.

use std::collections::HashMap;

use xxhash_rust::xxh3::Xxh3;

use super::context::LoadContext;
use super::records::RecordForm;
use super::staged_batch::StagedBatch;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::model::{Element, Ident};
use crate::rules::restatement::Affected;
use crate::rules::shortcut::{UnchangedRows, unchanged_rows};
use crate::spill::Partitions;

/// For each key, a digest of its staged rows.
type Digests = HashMap<HashKey, u128>;

/// What the batch that was replayed last has staged for each table.
#[derive(Default)]
pub struct Narrowing(HashMap<Ident, Digests>);

impl Narrowing {
    /// Takes the rows out of a batch that the batch before has had too.
    pub fn narrow<'a>(
        &mut self,
        context: &LoadContext<'a>,
        batch: &mut StagedBatch<'a>,
    ) -> Result<()> {
        for (target, &element) in context.route.targets.iter_enumerated() {
            let before = self.0.remove(&element.table);
            if !can_narrow(context, target) {
                continue;
            }

            let now = digests(element, &batch.staged[target])?;
            if let Some(before) = before {
                let dirty_keys = differing_keys(&before, &now);
                batch.staged[target] = only_keys(context, &batch.staged[target], &dirty_keys)?;

                if !element.stores_only_keys() {
                    batch.dirty_keys[target] = Some(dirty_keys);
                }
            }
            self.0.insert(element.table.clone(), now);
        }

        Ok(())
    }
}

fn can_narrow(context: &LoadContext, target: TargetIndex) -> bool {
    let is_same_row_no_news = match unchanged_rows(context.route.targets[target]) {
        UnchangedRows::None => true,
        UnchangedRows::OfDirtyKeys => context.source().is_full_snapshot(),
        UnchangedRows::All => false,
    };

    // Only the affected keys are known to fit into memory.
    is_same_row_no_news && matches!(context.affected(target), Affected::Groups(_))
}

fn digests(element: &Element, staged: &Partitions) -> Result<Digests> {
    let form = RecordForm::of(element);
    let mut digests = Digests::new();
    let mut hasher = Xxh3::new();

    staged.peek_all(|record| {
        let row = form.staged(&record);
        hasher.reset();
        hasher.update(&row.digest.0);
        hasher.update(&[row.operation as u8]);
        hasher.update(row.order);

        let sum = digests.entry(record.hash_key()).or_default();
        *sum = sum.wrapping_add(hasher.digest128());
        Ok(())
    })?;

    Ok(digests)
}

/// Sorted.
fn differing_keys(before: &Digests, now: &Digests) -> Vec<HashKey> {
    let mut keys: Vec<HashKey> = now.keys().copied().collect();

    keys.retain(|key| before.get(key) != now.get(key));
    keys.extend(before.keys().filter(|key| !now.contains_key(key)));
    keys.sort_unstable();
    keys
}

fn only_keys<'a>(
    context: &LoadContext<'a>,
    staged: &Partitions,
    keys: &[HashKey],
) -> Result<Partitions<'a>> {
    let kept = Partitions::for_few_records(&context.engine.workspace);

    let mut writer = kept.writer();
    staged.peek_all(|record| {
        let key = record.hash_key();

        if keys.binary_search(&key).is_ok() {
            writer.push(&key, |out| out.extend(record.body))?;
        }
        Ok(())
    })?;
    writer.finish()?;

    Ok(kept)
}
