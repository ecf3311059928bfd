//! Reading the stored rows that a batch must be compared with, by each table's [`FetchPlan`].

use std::collections::HashSet;

use typed_index_collections::TiSlice;

use super::context::LoadContext;
use super::staged_batch::StagedBatch;
use super::stored_rows::Fetch;
use crate::engine::handle::Strategy;
use crate::engine::rows::RecordForm;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::rules::fetch_plan::{FetchPlan, Occasion};
use crate::rules::shortcut::{UnchangedRows, unchanged_rows};
use crate::spill::Partitions;
use crate::store::{Bound, stored};

/// Looking one key up costs about as much as scanning this much of the table.
const BYTES_PER_LOOKUP: u64 = 1_500;

/// Fetches the tables of which the batch covers every row. That needs nothing of its lines.
pub fn whole_tables(
    context: &LoadContext,
    stored: &TiSlice<TargetIndex, Partitions>,
) -> Result<()> {
    for (target, into) in stored.iter_enumerated() {
        let element = context.route.targets[target];
        let occasion = Occasion {
            timing: context.timing(),
            has_dirty_keys: context.shortcut().is_some()
                && unchanged_rows(element) != UnchangedRows::All,
            has_truncate: false,
        };
        if matches!(
            FetchPlan::of(context.source(), element, occasion),
            FetchPlan::WholeTable
        ) {
            let mut fetch = Fetch::new(context, target, into);
            fetch.all_rows()?;
            fetch.finish()?;
        }
    }

    Ok(())
}

/// Fetches what [`whole_tables`] has left of one table. Its staged rows must be complete.
pub fn rest(context: &LoadContext, batch: &StagedBatch, target: TargetIndex) -> Result<()> {
    let element = context.route.targets[target];
    let staged = &batch.staged[target];
    let extent = batch.extent(context);
    let dirty_keys = batch.dirty_keys[target].as_deref();
    let occasion = Occasion {
        timing: context.timing(),
        has_dirty_keys: dirty_keys.is_some(),
        has_truncate: batch.touched.truncation.is_some(),
    };

    let mut fetch = Fetch::new(context, target, &batch.stored[target]);
    fetch.positions_of_groups(staged)?;

    let mut needs_staged_keys = false;
    match FetchPlan::of(context.source(), element, occasion) {
        FetchPlan::WholeTable | FetchPlan::Nothing => {}
        FetchPlan::DirtyKeys(fields) => {
            fetch.placed_rows_of_keys(dirty_keys.unwrap_or_default(), &fields, extent)?;
        }
        FetchPlan::Covered {
            fields,
            with_staged_keys,
        } => {
            fetch.covered_rows(&fields, extent)?;
            needs_staged_keys = with_staged_keys;
        }
        FetchPlan::Touched { with_staged_keys } => {
            fetch.touched_rows(&batch.touched, extent)?;
            needs_staged_keys = with_staged_keys;
        }
        FetchPlan::Truncated => fetch.truncated_rows(&batch.touched)?,
        FetchPlan::StagedKeys => needs_staged_keys = true,
    }

    if needs_staged_keys && !staged.is_empty() {
        fetch.rows_of_keys(staged, is_lookup_cheaper(context, target, staged.len())?)?;
    }
    fetch.finish()
}

/// The stored keys that a batch of events speaks for, whether or not it names them. It is for a batch that is only compared.
pub fn keys_covered_by_events(
    context: &LoadContext,
    batch: &StagedBatch,
    target: TargetIndex,
    bound: Bound,
) -> Result<HashSet<HashKey>> {
    let element = context.route.targets[target];
    let occasion = Occasion {
        timing: None,
        has_dirty_keys: false,
        has_truncate: batch.touched.truncation.is_some(),
    };

    let rows = Partitions::new(&context.engine.workspace, 2);
    let mut fetch = Fetch::new(context, target, &rows).up_to(bound);
    match FetchPlan::of(context.source(), element, occasion) {
        FetchPlan::Touched { .. } => fetch.touched_rows(&batch.touched, batch.extent(context))?,
        FetchPlan::Truncated => fetch.truncated_rows(&batch.touched)?,
        _ => {}
    }
    fetch.finish()?;

    let mut keys = HashSet::new();
    rows.peek_all(|record| {
        let row = RecordForm::of(element).stored(&record);
        keys.extend(row.covered.map(|_| row.key));
        Ok(())
    })?;
    Ok(keys)
}

/// Whether to find the rows of so many keys by the table's index, and not by a scan.
pub fn is_lookup_cheaper(context: &LoadContext, target: TargetIndex, keys: u64) -> Result<bool> {
    let element = context.route.targets[target];

    Ok(match context.engine.strategy {
        Strategy::Auto => {
            keys * BYTES_PER_LOOKUP < stored::table_bytes(context.txn, &element.table)?
        }
        Strategy::Lookup => true,
        Strategy::Scan => false,
    })
}
