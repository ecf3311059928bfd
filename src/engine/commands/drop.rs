//! Dropping a table that has left the model.

use std::collections::BTreeSet;
use std::time::Instant;

use super::rebuild::is_named;
use crate::engine::record::{commit, new_entry, record_without_rows};
use crate::engine::{Engine, migration};
use crate::error::{Error, Refusal, Result, count, list, suggest};
use crate::journal::given::GivenBatch;
use crate::ledger::{Action, ClosedDays, Digest, Entry, Ledger};
use crate::model::{Ident, Model};
use crate::rules::ghost;
use crate::store::schema::{self, Catalog};
use crate::store::{Txn, ledger};

pub struct Dropped {
    pub entry: Entry,
    pub table: String,
    pub rows: u64,
    pub notes: Vec<String>,
}

pub fn drop_table(
    engine: &Engine,
    name: &str,
    reason: Option<&str>,
    is_dry_run: bool,
) -> Result<Dropped> {
    let started = Instant::now();
    let model = engine.model();

    let (txn, _) = migration::begin_and_change_tables(engine)?;
    let catalog = Catalog::read(&txn, true)?;
    let ledger = ledger::all(&txn, model)?;
    let table = &left_out_table(model, &catalog, name)?;

    let children = Vec::from_iter(catalog.tables_that_need(model, table));
    if !children.is_empty() {
        return Err(Error::usage(format!(
            "{} would lose the keys of {table}; drop that first",
            list(children)
        )));
    }
    if let Some(closed) = ClosedDays::standing(&ledger, table)
        && reason.is_none_or(|reason| reason.trim().is_empty())
    {
        return Err(Refusal::ClosedPeriod(format!(
            "all of {table}, which is closed through {}",
            closed.close.closing.through
        ))
        .into());
    }

    let notes = Vec::from_iter(what_cannot_return(&txn, &ledger, table)?);
    let rows = schema::drop_table(&txn, &catalog, table)?;

    let fed = Vec::from_iter(
        ledger
            .standing()
            .filter(|load| ledger.has_fed(load.load_id, table)),
    );
    let sources = BTreeSet::from_iter(fed.iter().map(|load| &load.source));
    let newest = fed.iter().map(|load| load.ldts).fold(ghost::LDTS, Ord::max);
    let mut entry = Entry {
        digests: vec![Digest::of_emptying(table)],
        written: [(table.to_string(), -(rows as i64))].into(),
        ..new_entry(&txn, Action::Drop, list(sources), newest, reason)?
    };
    record_without_rows(engine, &txn, &mut entry, started)?;

    if !is_dry_run {
        commit(engine, txn, &entry, &[])?;
    }
    Ok(Dropped {
        entry,
        table: table.to_string(),
        rows,
        notes,
    })
}

/// The name may be a table's, with or without its prefix.
fn left_out_table(model: &Model, catalog: &Catalog, name: &str) -> Result<Ident> {
    let in_model = model.tables();
    let is_left_out = |table: &&String| in_model.iter().all(|wanted| *wanted.name != ***table);

    let named = Vec::from_iter(catalog.shapes.keys().filter(|table| is_named(table, name)));
    match Vec::from_iter(named.iter().copied().filter(is_left_out))[..] {
        [table] => Ok(Ident::stored(table)),
        [first, second, ..] => Err(Error::usage(format!(
            "`{name}` names two tables; write `{first}` or `{second}`"
        ))),
        [] if !named.is_empty() => Err(Error::usage(format!(
            "{} is in the model; take it out of that first",
            named[0]
        ))),
        [] => {
            let advice = suggest(name, catalog.shapes.keys().filter(is_left_out));
            Err(Error::usage(format!(
                "the vault has no table `{name}` that has left the model; {advice}"
            )))
        }
    }
}

/// A note on the table's rows that are in no batch. If the table is put back into the model, only batches fill it.
fn what_cannot_return(txn: &Txn, ledger: &Ledger, table: &str) -> Result<Option<String>> {
    let given_loads = ledger.standing().filter(|load| ledger.is_given(load));
    let of_given_loads: i64 = given_loads
        .map(|load| ledger.rows_of(load.load_id, table))
        .sum();
    let stored = GivenBatch::find(txn, table)?.map_or(0, |given| given.header.rows);

    let rows = stored.max(of_given_loads as u64);
    Ok((rows > 0).then(|| {
        format!(
            "no batch in the journal has {} of {table}, so those cannot come back",
            count(rows, "row")
        )
    }))
}
