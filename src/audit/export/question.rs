//! Which columns to export, and whether the vault can tell their values.

use super::tables::{self, Untracked, stored_columns};
use crate::answer::{Answer, Heading};
use crate::audit::started::check_started;
use crate::error::{Error, Result, suggest};
use crate::index::ColumnIndex;
use crate::ledger::Ledger;
use crate::model::{Element, Model, Source};
use crate::store::answers::export::{Query, count_rows};
use crate::store::schema::Store;
use crate::store::{Bound, Txn, ledger};
use crate::value::Ldts;

/// The question of [`Vault::export_into`](crate::Vault::export_into).
#[derive(Clone, Debug)]
#[must_use]
pub struct Export {
    source: String,
    as_of: Option<Ldts>,
    columns: Vec<String>,
}

impl Export {
    /// This source's rows as they are now.
    pub fn of(source: &str) -> Export {
        Export {
            source: source.into(),
            as_of: None,
            columns: Vec::new(),
        }
    }

    /// Gives the rows as they were at this instant.
    pub fn as_of(mut self, instant: impl Into<Option<Ldts>>) -> Export {
        self.as_of = instant.into();
        self
    }

    /// Adds a column to give. With none, all are given but those that only tell how a row was
    /// delivered.
    pub fn column(mut self, name: &str) -> Export {
        self.columns.push(name.into());
        self
    }
}

pub fn export(store: &Store, question: &Export, out: &mut dyn Answer) -> Result<()> {
    let query = resolve(&store.model, question)?;

    let txn = store.read()?;
    let ledger = ledger::all(&txn)?;
    for table in &query.tables {
        check_started(&ledger, table, question.as_of)?;
    }
    check_no_row_was_lost(&txn, &ledger, &query, question.as_of)?;

    let mut headings = Vec::new();
    for &index in &query.columns {
        let column = &query.source.columns[index];
        headings.push(Heading::new(&column.name, column.ty));
    }
    out.begin(&headings)?;

    query.read(&txn, |row| {
        for _ in 0..row.times {
            out.row(row.values)?;
        }
        Ok(())
    })
}

fn resolve<'a>(model: &'a Model, question: &Export) -> Result<Query<'a>> {
    let source = model.source(&question.source)?;

    let (columns, untracked) = if question.columns.is_empty() {
        (default_columns(model, source), Untracked::Ignored)
    } else {
        (named_columns(source, &question.columns)?, Untracked::Used)
    };

    Ok(Query {
        source,
        tables: tables::choose(model, source, &columns, untracked)?,
        columns,
        bound: question.as_of.map_or(Bound::Now, Bound::At),
    })
}

fn named_columns(source: &Source, names: &[String]) -> Result<Vec<ColumnIndex>> {
    let mut columns = Vec::new();

    for name in names {
        let Some(column) = source.column(name.trim()) else {
            let advice = suggest(name, source.columns.iter().map(|column| &column.name));
            return Err(Error::usage(format!(
                "source `{}` has no column `{name}`; {advice}",
                source.name
            )));
        };
        columns.push(column);
    }

    Ok(columns)
}

/// The data that is read from the input. A derived column, or one that only tells how a row was
/// delivered, is among them only if a link, satellite or reference tracks it. A constant never is.
fn default_columns(model: &Model, source: &Source) -> Vec<ColumnIndex> {
    let mut fed: Vec<&Element> = model.fed_by(source).collect();
    fed.retain(|element| !element.is_hub());
    let stored = stored_columns(source, &fed, Untracked::Ignored);

    let is_wanted = |&column: &ColumnIndex| {
        let is_input_data = source.derivation(column).is_none()
            && source.delivery_columns().all(|other| other != column);
        source.constant(column).is_none() && (is_input_data || stored.contains(&column))
    };
    source.columns.keys().filter(is_wanted).collect()
}

/// A hub, a standard link and a transactional link keep a row that a later snapshot lacks. They
/// can give a snapshot back only if it is a full one, and has at least as many rows as they do.
fn check_no_row_was_lost(
    txn: &Txn,
    ledger: &Ledger,
    query: &Query,
    at: Option<Ldts>,
) -> Result<()> {
    let source = query.source;
    let grain = query.tables[0];
    if !source.is_snapshot() || grain.traits().notices_absence {
        return Ok(());
    }

    let newest = ledger
        .standing()
        .rfind(|load| load.source == *source.name && at.is_none_or(|at| load.ldts <= at));
    let delivered = newest.map_or(0, |load| load.rows_read);
    if source.is_full_snapshot() && count_rows(txn, grain, query.bound)? <= delivered {
        return Ok(());
    }

    Err(Error::usage(format!(
        "{} does not record which rows a snapshot has lost; give it a satellite with no columns, \
         and backfill that",
        grain.table
    )))
}
