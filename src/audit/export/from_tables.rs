//! A source's rows from the tables that it feeds, for loads that are older than the journal.

use crate::audit::known_at::View;
use crate::audit::started::check_started;
use crate::engine::source_state::tables::{self, Untracked};
use crate::error::{Error, Result};
use crate::index::ColumnIndex;
use crate::ledger::Ledger;
use crate::model::{Model, Source};
use crate::store::answers::Sight;
use crate::store::answers::export::{Query, count_rows};
use crate::value::Ldts;

/// The query that gives these columns, if the tables can tell their values.
pub fn query<'a>(
    model: &'a Model,
    view: &View,
    source: &'a Source,
    columns: &[ColumnIndex],
    untracked: Untracked,
    at: Option<Ldts>,
) -> Result<Query<'a>> {
    let query = Query {
        source,
        tables: tables::choose(model, source, columns, untracked)?,
        columns: columns.to_vec(),
        bound: view.up_to(at),
    };

    for table in &query.tables {
        check_started(&view.ledger, table, at)?;
    }
    check_no_row_was_lost(view.sight(), &view.ledger, &query, at)?;
    Ok(query)
}

/// A hub, a standard link and a transactional link keep a row that a later snapshot lacks. They
/// can give a snapshot back only if it is a full one, and has at least as many rows as they do.
fn check_no_row_was_lost(
    sight: Sight,
    ledger: &Ledger,
    query: &Query,
    at: Option<Ldts>,
) -> Result<()> {
    let source = query.source;
    let grain = query.tables[0];
    if !source.is_snapshot() || grain.traits().notices_absence {
        return Ok(());
    }

    let of_source = ledger
        .standing()
        .filter(|load| load.source == *source.name && at.is_none_or(|at| load.ldts <= at));
    let newest = of_source.max_by_key(|load| load.place_in_history());
    let delivered = newest.map_or(0, |load| load.rows_read);
    if source.is_full_snapshot() && count_rows(sight, grain, query.bound)? <= delivered {
        return Ok(());
    }

    Err(Error::usage(format!(
        "{} does not record which rows a snapshot has lost; give it a satellite with no columns, \
         and backfill that",
        grain.table
    )))
}
