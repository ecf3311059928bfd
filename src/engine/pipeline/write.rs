//! Steps 2 to 4 for every table of a staged batch.

use super::apply::apply;
use super::context::{LoadContext, Purpose};
use super::line_stager::RejectedRows;
use super::set_aside::SetAsideLine;
use super::stage::{StagedBatch, stage_without};
use super::{fetch, guards};
use crate::engine::effects::{Addition, Effects};
use crate::engine::handle::Progress;
use crate::error::Result;
use crate::model::Element;
use crate::source::Faults;
use crate::store::quarantine::{self, QuarantinedRow};

/// How many rows the batch had, and how many of them were not loaded.
pub struct RowCounts {
    pub read: u64,
    pub before_window: u64,
    /// Older by `order_by` than the stored version.
    pub stale: u64,
    pub quarantined: u64,
}

/// One go through the tables.
#[derive(Default)]
struct Attempt<'a, 'e> {
    additions: Vec<(&'a Element, Addition<'e>)>,
    stale_rows: u64,
    rejected: RejectedRows,
}

/// Writes the batch and its quarantined rows, and adds what it wrote to `effects`.
pub fn write<'a>(
    context: &LoadContext<'a>,
    mut batch: StagedBatch<'a>,
    effects: &mut Effects,
) -> Result<RowCounts> {
    if context.source().quarantine {
        context.txn.savepoint()?;
    }

    // Rows that contradict each other show only when they are compared, and by then other tables
    // may have taken them. To quarantine them, the batch starts over with them as bad rows.
    let mut rejected = RejectedRows::new();
    let attempt = loop {
        let attempt = write_tables(context, &batch, effects)?;
        if attempt
            .rejected
            .keys()
            .all(|origin| rejected.contains_key(origin))
        {
            break attempt;
        }

        rejected.extend(attempt.rejected);
        drop(batch);
        context.txn.back_to_savepoint()?;
        batch = stage_without(context, &rejected)?;
    };

    if context.purpose == Purpose::Load {
        store_quarantined_rows(context, &batch)?;
    }
    for (element, addition) in attempt.additions {
        effects.add(element, addition);
    }

    Ok(RowCounts {
        read: batch.statistics.rows,
        before_window: batch.statistics.rows_before_window,
        stale: attempt.stale_rows,
        quarantined: batch.statistics.rows_quarantined,
    })
}

fn write_tables<'a, 'e>(
    context: &LoadContext<'a>,
    batch: &StagedBatch,
    effects: &Effects<'e>,
) -> Result<Attempt<'a, 'e>> {
    guards::check_not_empty(context, &batch.statistics)?;

    let mut attempt = Attempt::default();
    let mut faults = Faults::default();

    // Children go first, because they stage their new keys for their parents.
    for (target, &element) in context.route.targets.iter_enumerated().rev() {
        (context.engine.progress)(Progress::Writing {
            table: &element.table,
        });

        let extent = batch.extent(context);
        fetch::rest(
            context,
            element,
            extent,
            &batch.staged[target],
            &batch.stored[target],
        )?;

        let keys = effects.new_key_set(element);
        let (tally, findings) = apply(context, batch, target, keys.as_ref())?;
        guards::check_table(context, element, &batch.statistics, &findings)?;

        let addition = Addition {
            load_id: context.load_id,
            ldts: context.ldts,
            tally,
            keys,
        };
        attempt.additions.push((element, addition));

        // A row that is stale in several satellites counts once.
        attempt.stale_rows = attempt.stale_rows.max(findings.stale_rows);
        attempt.rejected.extend(findings.rejected);
        faults.merge(findings.faults);
    }

    faults.check(|origin| context.place(origin))?;
    Ok(attempt)
}

fn store_quarantined_rows(context: &LoadContext, batch: &StagedBatch) -> Result<()> {
    quarantine::add(context.txn, |store_row| {
        batch.set_aside.peek_all(|record| {
            let line = SetAsideLine::read(record);

            store_row(QuarantinedRow {
                load_id: context.load_id,
                ldts: context.ldts,
                source: &context.source().name,
                input: &context.lines.reader.files[line.origin.file()].name,
                line: line.origin.line(),
                reason: line.reason,
                raw: line.raw,
            })
        })
    })
}
