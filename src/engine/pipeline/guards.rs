//! Refusing a batch for what its comparison has shown.

use super::context::LoadContext;
use super::findings::Findings;
use super::statistics::BatchStatistics;
use crate::error::{Refusal, Result, count};
use crate::ledger::Entry;
use crate::model::Element;
use crate::rules::shrink::{Shrinkage, SnapshotSize};
use crate::store::rows;

/// An empty snapshot is more often a failed extract than an empty table.
pub fn check_not_empty(context: &LoadContext, statistics: &BatchStatistics) -> Result<()> {
    if !guards_shrink(context)
        || context.guards().may_be_empty
        || statistics.rows > statistics.rows_before_window
    {
        return Ok(());
    }

    let mut sign = String::from("the snapshot has no rows");
    if statistics.rows_before_window > 0 {
        sign += " inside its window";
    }
    Err(Refusal::Shrunk { sign }.into())
}

pub fn check_table(
    context: &LoadContext,
    element: &Element,
    statistics: &BatchStatistics,
    findings: &Findings,
) -> Result<()> {
    check_not_behind(context, element, findings)?;
    check_series(context, element, findings)?;

    if guards_shrink(context)
        && let Some(sign) = sign_of_shrinking(context, element, statistics, findings)
    {
        return Err(Refusal::Shrunk { sign }.into());
    }

    if findings.lacking_rows > 0 {
        context.note(format!(
            "the snapshot lacks {} of {}, which a transactional link keeps; if rows can change or \
             vanish, make it a counter link",
            count(findings.lacking_rows, "row"),
            element.table
        ));
    }
    Ok(())
}

fn guards_shrink(context: &LoadContext) -> bool {
    context.guards().shrink && context.source().is_snapshot()
}

fn check_not_behind(context: &LoadContext, element: &Element, findings: &Findings) -> Result<()> {
    let Some(stored) = findings.behind else {
        return Ok(());
    };

    Err(Refusal::BehindKey {
        table: element.table.to_string(),
        key: rows::describe(context.txn, element, stored.key)?,
        stored_ldts: stored.ldts.to_string(),
        ldts: context.ldts.to_string(),
    }
    .into())
}

fn check_series(context: &LoadContext, element: &Element, findings: &Findings) -> Result<()> {
    let Some(stored) = findings.overwritten else {
        return Ok(());
    };

    let later_loads = context.guards().later_in_series.iter().copied();
    let overwritten_loads = later_loads.filter(|load| load.ldts == stored.ldts);

    Err(Refusal::OutOfSeries {
        files: context.file_names(),
        later_files: overwritten_loads.flat_map(Entry::files).collect(),
        table: element.table.to_string(),
        key: rows::describe(context.txn, element, stored.key)?,
    }
    .into())
}

/// Why the snapshot looks like a failed extract, if it does.
fn sign_of_shrinking(
    context: &LoadContext,
    element: &Element,
    statistics: &BatchStatistics,
    findings: &Findings,
) -> Option<String> {
    let table = &element.table;
    let size = SnapshotSize {
        rows: statistics.rows - statistics.rows_before_window,
        rows_before_window: statistics.rows_before_window,
        max_shrink: context.source().controls.max_shrink,
        rows_of_scope: &|scope| statistics.scopes.rows(scope),
    };

    Some(match findings.live_rows.shrinkage(&size)? {
        Shrinkage::TooFew { scope, rows, live } => {
            let mut rows = count(rows, "row");
            if let Some(scope) = scope {
                rows += &format!(
                    " in {}",
                    statistics.scopes.describe(context.source(), scope)
                );
            }

            match size.max_shrink {
                None => format!(
                    "the snapshot has {rows}, fewer than half of the {live} that are live in \
                     {table}"
                ),
                Some(_) => format!(
                    "the snapshot has {rows} where {live} are live in {table}, which is fewer \
                     than the source's `max_shrink` allows"
                ),
            }
        }

        Shrinkage::StartsLate { strays, lost } => {
            let mut start = statistics.earliest.start_after(strays).to_owned();
            let all_strays = strays as u64 + statistics.rows_before_window;
            if all_strays > 0 {
                start += &format!(" (but for {})", count(all_strays, "stray row"));
            }

            format!(
                "the extract starts at {start}, later than its window {}, and {} of {table} in \
                 between would be taken for deleted; shorten the window's `last`",
                context.coverage,
                count(lost, "row")
            )
        }
    })
}
