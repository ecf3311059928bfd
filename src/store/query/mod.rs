//! The user's own statements: a source's query, and `rawvault sql`.

mod expression;
mod plan;
mod source;

use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::SimpleQueryMessage;
use tokio_postgres::types::Type as Wire;

pub use source::{Argument, Snapshot};

use super::sql::Sql;
use super::txn::{failure, type_of};
use super::{Access, Txn};
use crate::answer::{Answer, Heading};
use crate::connect::Database;
use crate::error::Result;
use crate::model::Ident;
use crate::value::{Row, Type};

fn headings(columns: &[tokio_postgres::Column]) -> Vec<Heading> {
    columns.iter().map(|column| Heading::new(column.name(), type_of(column.type_()))).collect()
}

/// Runs a statement with typed parameters to its end. An error can come as late as that.
fn typed(txn: &Txn, statement: &Sql, types: &[Wire]) -> Result<Vec<tokio_postgres::Row>> {
    let rows = txn.open_stream(statement, types)?;
    txn.connection.wait(rows.try_collect()).map_err(failure)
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
