//! Refusing a snapshot that looks like a failed extract, or like the file of another period.

use super::census::business_date;
use super::context::LoadContext;
use super::findings::Findings;
use super::staged_batch::StagedBatch;
use super::statistics::BatchStatistics;
use super::unchanged_lines::ScopeLines;
use crate::error::{Refusal, Result, count};
use crate::hash::Hasher;
use crate::index::{FieldIndex, TargetIndex};
use crate::model::{Element, Storage};
use crate::rules::periods::RowsByDay;
use crate::rules::shortcut::tables_with_prefixes;
use crate::rules::shrink::{LiveRows, Shrinkage, Tolerance};
use crate::store::Bound;
use crate::store::stored::{self, Selection};
use crate::value::Ldts;

/// An empty snapshot is more often a failed extract than an empty table.
pub fn check_not_empty(context: &LoadContext, statistics: &BatchStatistics) -> Result<()> {
    // With no rows, a statement is for no period, and takes nothing away.
    let covers_nothing =
        context.source().period_length().is_some() && statistics.scopes.periods().is_empty();
    if !context.guards_shrink()
        || context.guards().may_be_empty
        || covers_nothing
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
    batch: &StagedBatch,
    target: TargetIndex,
    findings: &mut Findings,
) -> Result<()> {
    if !context.guards_shrink() {
        return Ok(());
    }

    let element = context.route.targets[target];
    let statistics = &batch.statistics;
    let tolerance = Tolerance {
        max_shrink: context.source().controls.max_shrink,
        rows_before_window: statistics.rows_before_window,
        has_several_periods: statistics.scopes.periods().len() > 1,
    };
    let live_rows = &mut findings.live_rows;
    if batch.dirty_keys[target].is_some() {
        live_rows.has_kept_key |= statistics.unchanged.count > 0;
        if live_rows.shrinkage(tolerance).is_some() {
            add_unchanged_keys(context, batch, target, live_rows)?;
        }
    }

    if let Some(sign) = sign_of_another_period(context, element, findings)? {
        return Err(Refusal::Shrunk { sign }.into());
    }
    if let Some(shrinkage) = findings.live_rows.shrinkage(tolerance) {
        let sign = describe(context, element, statistics, shrinkage);
        return Err(Refusal::Shrunk { sign }.into());
    }
    Ok(())
}

/// The shortcut has compared only the dirty keys. This adds a lower bound of the others, which mostly shows that the
/// loss is tolerable. If it does not, the batch is compared again in full.
fn add_unchanged_keys(
    context: &LoadContext,
    batch: &StagedBatch,
    target: TargetIndex,
    live_rows: &mut LiveRows,
) -> Result<()> {
    let statistics = &batch.statistics;
    let source = context.source();
    let position = tables_with_prefixes(context.route)
        .into_iter()
        .position(|table| table == target);
    let Some((claims, position)) = batch.claims().zip(position) else {
        return Ok(());
    };
    let unchanged_lines = statistics.unchanged.count as usize;
    let Some(_memory) = context
        .engine
        .workspace
        .reserve(unchanged_lines * size_of::<u64>())
    else {
        return Ok(());
    };

    // Unchanged lines that share a key's prefix may be one key, so they count as repeats.
    let mut prefixes = Vec::with_capacity(unchanged_lines);
    claims.each_fate(|fate| {
        if fate.new_origin.is_some()
            && let Some(prefix) = fate.prefixes().nth(position)
        {
            prefixes.push(u64::from_ne_bytes(prefix.0));
        }
    })?;
    prefixes.sort_unstable();
    let repeats = prefixes
        .array_windows()
        .filter(|[one, next]| one == next)
        .count() as u64;
    live_rows.add_unchanged(None, statistics.unchanged.count, repeats);

    let mut hasher = Hasher::default();
    for ScopeLines { example, count } in statistics.unchanged.scopes() {
        let values = source.rules.scope.iter().map(|&column| example.get(column));
        let date = source
            .window_column()
            .and_then(|column| example.get(column));

        if let Some(scope) = statistics.scopes.find(source, &mut hasher, values, date) {
            live_rows.add_unchanged(Some(scope), *count, repeats);
        }
    }
    Ok(())
}

/// A monthly statement that is taken for a full snapshot would reverse the month before it.
fn sign_of_another_period(
    context: &LoadContext,
    element: &Element,
    findings: &Findings,
) -> Result<Option<String>> {
    let source = context.source();
    let is_guarded = element.storage() == Storage::Counters
        && source.is_full_snapshot()
        && !source.rules.as_snapshot;
    if !is_guarded || !findings.live_rows.are_all_replaced() {
        return Ok(None);
    }
    let Some(field) = business_date(element) else {
        context.note(format!(
            "the snapshot has reversed every row of {}; if it holds only a new period, undo it, \
             give a date column its type, and set the source's `window`",
            element.table
        ));
        return Ok(None);
    };

    let held = held_dates(context, element, field)?;
    if !held.is_other_period(&findings.dates) {
        return Ok(None);
    }

    let column = &element.fields[field].name;
    let reversal = format!(
        "would reverse all {} of {}",
        count(findings.live_rows.total.before.rows, "row"),
        element.table
    );
    if !element.fields[field].ty.has_date() {
        return Ok(Some(format!(
            "the snapshot has new values of `{column}`, and {reversal}; if each file holds its own \
             period, give that column the type date and the source a `window`, or the source \
             `scope: [{column}]`"
        )));
    }

    let remedy = match held.separating_period(&findings.dates) {
        Some(period) => format!("give the source `window: {{ column: {column}, each: {period} }}`"),
        None => "a `window` would lose rows of the days that they share, so give the source a \
                 `scope` column that names the statement, or load deltas into a transactional link"
            .into(),
    };
    Ok(Some(format!(
        "the snapshot has the dates {}, and {reversal}, which have {held}; if each file holds its \
         own period, {remedy}",
        findings.dates
    )))
}

/// The dates of the rows that a counter link held before the batch.
fn held_dates(context: &LoadContext, element: &Element, field: FieldIndex) -> Result<RowsByDay> {
    let selection = Selection {
        element,
        bound: Bound::At(Ldts(context.ldts.0 - 1)),
        filters: &[],
        fields: vec![element.locate(field)],
        with_role_keys: false,
    };
    let mut dates = RowsByDay::default();
    stored::read(context.txn, &selection, |row, details| {
        if let Some(date) = details.fields.get(field) {
            dates.add(date, row.counter.into());
        }
        Ok(())
    })?;
    Ok(dates)
}

fn describe(
    context: &LoadContext,
    element: &Element,
    statistics: &BatchStatistics,
    shrinkage: Shrinkage,
) -> String {
    let source = context.source();
    let table = &element.table;

    match shrinkage {
        Shrinkage::TooFew {
            scope,
            unit,
            before,
            after,
        } => {
            let mut left = count(after, unit);
            if let Some(scope) = scope {
                left += &format!(" in {}", statistics.scopes.describe(source, scope));
            }

            match source.controls.max_shrink {
                None => format!(
                    "the snapshot has {left}, fewer than half of the {before} that are live in {table}"
                ),
                Some(_) => format!(
                    "the snapshot has {left} where {before} are live in {table}, which is fewer than \
                     the source's `max_shrink` allows"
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
    }
}
