//! A derived source's query, its batches in the ledger, and the table `derived_sources`.

use std::collections::BTreeSet;

use super::format::Format;
use super::ledger::{all_names, stands};
use super::received::{Decode, Received};
use super::sql::Sql;
use super::txn::Txn;
use super::user_sql::UserTxn;
use crate::error::{Error, Result};
use crate::ledger::LoadId;
use crate::model::{Ident, Model, Query, Source, SqlText, Validity};
use crate::rules::derivation::{DerivedBatch, Progress};
use crate::value::{Ldts, Type};

/// A table or view.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Relation {
    pub schema: String,
    pub name: String,
}

/// What the names in `reads` stand for.
#[derive(Clone, Copy)]
pub enum Reading {
    AsOf(Ldts),
    /// No rows, and no table. Whatever the query then opens lies outside `reads`.
    Nothing,
}

/// A function of the user's own.
pub struct Function {
    pub name: String,
    pub body: String,
}

/// The user's query, with a WITH query for each name in `reads`, and with `batch_date` for `${ldts}`.
pub fn statement(
    model: &Model,
    source: &Source,
    query: &Query,
    reading: Reading,
    batch_date: Ldts,
) -> String {
    let schema = &model.schema;
    let stand_in = |table: &Ident| match reading {
        Reading::AsOf(ldts) => sql!(
            "{table} as (select * from {schema}.{as_of}({ldts}))",
            table,
            schema,
            as_of = table.affixed("", "_as_of"),
            ldts
        ),
        Reading::Nothing => sql!(
            "{table} as (select * from unnest(null::{schema}.{current}[]))",
            table,
            schema,
            current = table.affixed("", "_current")
        ),
    };
    let limit = match reading {
        Reading::AsOf(_) => "all",
        Reading::Nothing => "0",
    };

    let mut text = SqlText(&query.sql).as_subquery();
    for satellite in model
        .read_by(source)
        .into_iter()
        .filter(|element| element.validity().is_some())
    {
        let function = satellite.table.affixed("", Validity::FUNCTION_SUFFIX);
        text = SqlText(&text).with_calls_replaced(&function, |arguments| {
            valid_at(schema, &satellite.table, arguments, reading)
        });
    }

    let instant = format!("('{batch_date}'::timestamptz)");
    let text = SqlText(&text).with_variable("${ldts}", &instant, &batch_date.to_string());
    let statement = sql!(
        "with {stand_ins} select * from (\n{text}\n) derived limit {limit}",
        stand_ins = Sql::list(source.reads.iter().map(stand_in)),
        text = Sql::users(&text, Vec::new()),
        limit
    );
    statement.numbered()
}

/// What a call of a satellite's `_valid_at` stands for. Its instant is the batch's date, whether or not the call says so.
fn valid_at(schema: &Ident, table: &Ident, arguments: &str, reading: Reading) -> String {
    let is_batch_date =
        |(_, instant): &(&str, &str)| instant.trim().trim_matches('\'') == "${ldts}";
    let day = arguments
        .rsplit_once(',')
        .filter(is_batch_date)
        .map_or(arguments, |(day, _)| day);
    let day = Sql::users(day, Vec::new());

    let call = match reading {
        Reading::AsOf(ldts) => sql!(
            "{schema}.{function}({day}, {ldts})",
            function = table.affixed("", Validity::FUNCTION_SUFFIX),
            schema,
            day,
            ldts
        ),
        Reading::Nothing => sql!(
            "unnest(case when ({day}) is null then null::{schema}.{current}[] end)",
            current = table.affixed("", "_current"),
            schema,
            day
        ),
    };
    call.numbered()
}

/// Lends the transaction to a user's query. Returns the relations that only this has opened.
pub fn lend(txn: &Txn, work: impl FnOnce(UserTxn<&Txn>) -> Result<()>) -> Result<Vec<Relation>> {
    let opened = || {
        txn.all::<Relation>(&sql!(file "locked_relations"))
            .map(BTreeSet::from_iter)
    };
    let before = opened()?;

    UserTxn::within(txn, |lent| {
        work(lent)?;
        Ok(opened()?.difference(&before).cloned().collect())
    })
}

/// The functions of these names that are written in SQL or another language, and belong to neither the server, an extension
/// nor the vault.
pub fn functions(txn: &Txn, names: &[String]) -> Result<Vec<Function>> {
    txn.all(&sql!(file "users_functions", names = Sql::array(Type::Text, names)))
}

pub fn progress(txn: &Txn, source: &Source) -> Result<Option<Progress>> {
    if txn.format < Format::Three {
        return Ok(None);
    }

    txn.first(&sql!(
        "select progress::text from derived_sources where first_name = {name}",
        name = Sql::text(source.first_name())
    ))
}

pub fn record_progress(txn: &Txn, source: &Source, progress: &Progress) -> Result<()> {
    txn.execute(&sql!(
        "insert into derived_sources values ({name}, {progress}) on conflict (first_name) do update set progress = excluded.progress",
        name = Sql::text(source.first_name()),
        progress = Sql::json(progress)
    ))?;
    Ok(())
}

/// The first names of all sources that have ever been derived.
pub fn all_sources(txn: &Txn) -> Result<Vec<String>> {
    txn.all(&sql!("select first_name from derived_sources order by 1"))
}

/// The recorded shapes of some tables, as one text.
pub fn shapes<'a>(txn: &Txn, tables: impl Iterator<Item = &'a Ident>) -> Result<String> {
    txn.one(&sql!(
        "select coalesce(string_agg(shape::text, ' ' order by name), '') from vault_elements where name = any({tables})",
        tables = Sql::array(Type::Text, tables)
    ))
}

/// Its first standing batch from a date on.
pub fn first_batch(txn: &Txn, source: &Source, since: Ldts) -> Result<Option<DerivedBatch>> {
    batch(txn, source, since, "asc")
}

/// Its last standing batch, if that is of this date or a later one.
pub fn last_batch(txn: &Txn, source: &Source, since: Ldts) -> Result<Option<DerivedBatch>> {
    batch(txn, source, since, "desc")
}

fn batch(
    txn: &Txn,
    source: &Source,
    since: Ldts,
    order: &'static str,
) -> Result<Option<DerivedBatch>> {
    txn.first(&sql!(
        "select l.load_id, l.ldts from loads l where l.source = any({names}) and l.ldts >= {since} and {stands} \
         order by l.ldts {order} limit 1",
        names = all_names(source),
        since,
        stands = stands(txn)?,
        order
    ))
}

pub fn entangled_date(txn: &Txn, source: &Source) -> Result<Option<Ldts>> {
    txn.one(&sql!(file "entangled_date", names = all_names(source), stands = stands(txn)?))
}

pub fn have_same_rows(txn: &Txn, one: LoadId, other: LoadId) -> Result<bool> {
    txn.one(&sql!(
        "select count(distinct content) = 1 from loads where load_id in ({one}, {other})",
        one,
        other
    ))
}

impl Decode for Relation {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Relation {
            schema: row.take()?,
            name: row.take()?,
        })
    }
}

impl Decode for Function {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(Function {
            name: row.take()?,
            body: row.take()?,
        })
    }
}

impl Decode for DerivedBatch {
    fn decode(row: &mut Received) -> Result<Self> {
        Ok(DerivedBatch {
            load: row.take()?,
            ldts: row.take()?,
        })
    }
}

impl Decode for Progress {
    fn decode(row: &mut Received) -> Result<Self> {
        serde_json::from_str(row.text()?).map_err(|error| {
            Error::damaged(
                "derived_sources: a row was changed by hand; delete it, and rebuild its source",
            )
            .caused_by(error)
        })
    }
}
