//! Step 2: reading the stored rows that a batch must be compared with.
//!
//! Those are the rows of its keys and the rows that it covers: for a snapshot those of its scopes and
//! window, and for events those that came from the same rows of the source.

use typed_index_collections::TiSlice;

use super::context::{LoadContext, Purpose};
use super::staged_batch::StagedBatch;
use super::stored_rows::{Fetch, Fetched};
use crate::engine::handle::Strategy;
use crate::error::Result;
use crate::hash::HashKey;
use crate::index::TargetIndex;
use crate::model::Element;
use crate::rules::coverage::CoverageFields;

use crate::rules::restatement::Affected;
use crate::rules::shortcut::{UnchangedRows, unchanged_rows};
use crate::spill::Partitions;
use crate::store::stored;

/// Looking one key up costs about as much as scanning this much of the table.
const BYTES_PER_LOOKUP: u64 = 1_500;

/// Fetches the tables of which the batch covers every row. That needs nothing of its lines.
pub fn whole_tables(
    context: &LoadContext,
    stored: &TiSlice<TargetIndex, Partitions>,
) -> Result<()> {
    for (target, into) in stored.iter_enumerated() {
        let needs_only_dirty_keys = context.shortcut().is_some()
            && unchanged_rows(context.route.targets[target]) != UnchangedRows::All;

        if is_fetched_whole(context, target) && !needs_only_dirty_keys {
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
    let coverage_fields = coverage_fields(context, target);
    let mut fetch = Fetch::new(context, target, &batch.stored[target]);

    fetch.positions_of_groups(staged)?;
    if fetch.rows_of_events(batch)? == Fetched::All {
        return fetch.finish();
    }

    let known_keys = batch.dirty_keys[target]
        .clone()
        .or_else(|| affected_keys(context, target));
    if let Some(fields) = &coverage_fields
        && let Some(keys) = known_keys
    {
        fetch.placed_rows_of_keys(&keys, fields, extent)?;
        return fetch.finish();
    }
    if is_fetched_whole(context, target) {
        return fetch.finish();
    }

    if let Some(fields) = &coverage_fields {
        fetch.covered_rows(fields, extent)?;
    }
    if !staged.is_empty() && needs_rows_of_keys(context, element, coverage_fields.as_ref()) {
        fetch.rows_of_keys(staged, is_lookup_cheaper(context, target, staged.len())?)?;
    }

    fetch.finish()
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

/// Returns `None` if no row of the table can be gone for lack of a line.
fn coverage_fields(context: &LoadContext, target: TargetIndex) -> Option<CoverageFields> {
    let element = context.route.targets[target];

    // A transactional link is covered only so that an arriving snapshot can say what it lacks.
    let is_of_interest = match context.purpose {
        Purpose::Arrival { .. } => true,
        Purpose::Replay { .. } => element.traits().notices_absence,
        Purpose::Compare => false,
    };
    if !is_of_interest {
        return None;
    }

    CoverageFields::of(context.source(), element)
}

fn is_fetched_whole(context: &LoadContext, target: TargetIndex) -> bool {
    // Before a trial, the load that it replaces must be taken out, and only its rows show which.
    let is_trial = matches!(context.purpose, Purpose::Arrival { is_trial: true, .. });

    !is_trial
        && context.source().is_full_snapshot()
        && coverage_fields(context, target).is_some()
        && !are_affected_keys_known(context, target)
}

/// With a driving key, a group is no hash key of the table.
fn are_affected_keys_known(context: &LoadContext, target: TargetIndex) -> bool {
    matches!(context.affected(target), Affected::Groups(_))
        && context.route.targets[target].driving_key().is_empty()
}

fn affected_keys(context: &LoadContext, target: TargetIndex) -> Option<Vec<HashKey>> {
    let Affected::Groups(groups) = context.affected(target) else {
        return None;
    };
    if !are_affected_keys_known(context, target) {
        return None;
    }

    let mut keys = Vec::from_iter(groups.iter().copied());
    keys.sort_unstable();
    Some(keys)
}

/// Whether the batch's keys can have stored rows that count, and that are not among the covered.
fn needs_rows_of_keys(
    context: &LoadContext,
    element: &Element,
    coverage_fields: Option<&CoverageFields>,
) -> bool {
    let Some(coverage_fields) = coverage_fields else {
        // The newest sighting of a key is written whatever came before it.
        let is_newest = matches!(
            context.purpose,
            Purpose::Arrival {
                is_newest: true,
                ..
            }
        );
        let is_only_appended =
            element.traits().records_sightings && is_newest && !element.has_end_dates();
        return !is_only_appended;
    };

    // A key can move into a scope or window only if its hash key does not fix where it lies. A
    // driving key's other partners can lie anywhere.
    let identifying = element.identifying_fields();
    let can_move = coverage_fields
        .all()
        .any(|own| !identifying.contains(own.field));

    can_move || !element.driving_key().is_empty()
}
