//! The user's own statements: a source's query, and `rawvault sql`.

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::Type as Wire;

use super::sql::Sql;
use super::txn::{failure, type_of};
use super::{Access, Txn};
use crate::answer::{Answer, Heading};
use crate::connect::Database;
use crate::error::Result;
use crate::model::Ident;
use crate::value::{Ldts, Row, Type};

/// A value for one of a query's parameters.
pub enum Argument {
    /// Its type is what the query makes of it.
    Text(String),
    Instant(Ldts),
}

/// One read-only snapshot of a database, for any number of queries.
pub struct Snapshot(Txn);

impl Snapshot {
    /// `zone` is that of the source's local times.
    pub fn begin(database: &Database, zone: Option<&str>) -> Result<Snapshot> {
        let txn = Txn::plain(database, Access::Read, Some(sql!("set local cursor_tuple_fraction = 1")))?;
        // What the user's statements do to the session must not reach a load.
        txn.connection.abandon();
        txn.execute(&sql!(
            "select pg_catalog.set_config('timezone', {zone}, true)",
            zone = Sql::text(zone.unwrap_or("UTC"))
        ))?;
        Ok(Snapshot(txn))
    }

    /// Streams the rows, in PostgreSQL's own text.
    pub fn query(&self, query: &str, arguments: &[Argument], out: &mut dyn Answer) -> Result<()> {
        let Snapshot(txn) = self;
        let bound = arguments.iter().map(|argument| match argument {
            Argument::Text(text) => (Some(text.clone()), Wire::UNKNOWN),
            Argument::Instant(ldts) => (Some(ldts.to_string()), Wire::TIMESTAMPTZ),
        });
        let (values, types): (Vec<_>, Vec<_>) = bound.unzip();
        // A cursor takes one query and nothing else, and lets parameters meet results in text.
        txn.open_stream(
            &sql!("declare rawvault no scroll cursor for {query}", query = Sql::users(query, values)),
            &types,
        )?;
        let fetch = txn.connection.wait(txn.connection.client().prepare("fetch 0 from rawvault")).map_err(failure)?;
        out.begin(&headings(fetch.columns()))?;
        while simple(txn, "fetch 20000 from rawvault", out, |_, _| Ok(()))? > 0 {}
        txn.script(&sql!("close rawvault"))
    }
}

fn headings(columns: &[tokio_postgres::Column]) -> Vec<Heading> {
    columns.iter().map(|column| Heading::new(column.name(), type_of(column.type_()))).collect()
}

/// Gives out the rows of a simple query, and returns their number.
fn simple(
    txn: &Txn,
    text: &str,
    out: &mut dyn Answer,
    mut begin: impl FnMut(&mut dyn Answer, Vec<Heading>) -> Result<()>,
) -> Result<u64> {
    txn.connection.wait(async {
        let mut messages = pin!(txn.connection.client().simple_query_raw(text).await.map_err(failure)?);
        let (mut row, mut count) = (Row::default(), 0);
        while let Some(message) = messages.try_next().await.map_err(failure)? {
            match message {
                SimpleQueryMessage::RowDescription(columns) => {
                    begin(out, columns.iter().map(|column| Heading::new(column.name(), Type::Text)).collect())?
                }
                SimpleQueryMessage::Row(cells) => {
                    row.reset(0);
                    (0..cells.len()).try_for_each(|n| cells.try_get(n).map(|cell| row.push(cell))).map_err(failure)?;
                    out.row(&row)?;
                    count += 1;
                }
                _ => {}
            }
        }
        Ok(count)
    })
}

/// Runs any statements in one transaction, with the vault's schema first in the path.
pub fn run(database: &Database, schema: &Ident, text: &str, out: &mut dyn Answer) -> Result<()> {
    let txn = Txn::plain(
        database,
        Access::Write,
        Some(sql!("set local search_path = {schema}, public;\nsavepoint described", schema)),
    )?;
    txn.connection.abandon();
    // Only a single statement can be asked for its types; the results of several are text.
    let mut typed =
        txn.connection.wait(txn.connection.client().prepare(text)).ok().map(|statement| headings(statement.columns()));
    // The driver keeps statements that describe the user's types, and a pooler would hand those on.
    txn.script(&sql!("rollback to described; release described; deallocate all"))?;
    simple(&txn, text, out, |out, untyped| out.begin(&typed.take().unwrap_or(untyped)))?;
    txn.commit()
}
