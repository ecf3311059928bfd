//! Running the user's own statements, whose results may have any type.
//!
//! Only the simple protocol gives values as text, and only the extended one takes parameters and
//! tells types. See <https://www.postgresql.org/docs/current/protocol-flow.html>.

use std::borrow::Borrow;
use std::pin::pin;

use futures_util::TryStreamExt;
use tokio_postgres::types::Type as Wire;
use tokio_postgres::{SimpleQueryMessage, SimpleQueryRow, Statement};
use tracing::span::EnteredSpan;

use crate::answer::{Answer, Heading};
use crate::connect::Database;
use crate::error::Result;
use crate::store::failure::failure;
use crate::store::received::Decode;
use crate::store::sql::Sql;
use crate::store::txn::{Access, Txn};
use crate::store::wire::type_of;
use crate::value::{Row, Type};

/// A transaction under the user's own `search_path`. Its connection is not used again, so what the
/// user's statements do to the session cannot reach a load.
pub struct UserTxn<T = Txn>(T);

impl UserTxn {
    pub fn begin(database: &Database, access: Access, settings: Sql) -> Result<UserTxn> {
        let txn = Txn::plain(database, access, Some(settings))?;
        txn.connection.abandon();
        Ok(UserTxn(txn))
    }

    pub fn commit(self) -> Result<()> {
        self.0.commit()
    }
}

impl<'a> UserTxn<&'a Txn> {
    /// Lends a part of the vault's own transaction to the user's statements. They cannot write, and all that they do to the
    /// transaction is taken back.
    pub(super) fn within<T>(txn: &'a Txn, work: impl FnOnce(Self) -> Result<T>) -> Result<T> {
        txn.without_trace(|| {
            txn.script(&sql!(file "lent_settings"))?;
            work(UserTxn(txn))
        })
    }
}

impl<B: Borrow<Txn>> UserTxn<B> {
    fn txn(&self) -> &Txn {
        self.0.borrow()
    }

    /// See [`Txn::isolated`].
    pub fn isolated<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.txn().isolated(work)
    }

    pub fn set_everywhere(&self, settings: &Sql) -> Result<()> {
        self.txn().set_everywhere(settings)
    }

    pub fn script(&self, sql: &Sql) -> Result<()> {
        self.txn().script(sql)
    }

    pub fn all<T: Decode>(&self, sql: &Sql) -> Result<Vec<T>> {
        self.txn().all(sql)
    }

    /// Asks the server what a single statement would give, without running it.
    pub fn describe(&self, text: &str) -> Result<Statement> {
        let prepared = self.txn().connection.client().prepare(text);

        self.txn().connection.wait(prepared).map_err(failure)
    }

    /// Runs a statement with typed parameters to its end. An error can come as late as that.
    pub fn run_typed(&self, statement: &Sql, types: &[Wire]) -> Result<Vec<tokio_postgres::Row>> {
        let _span = statement_span(statement);
        let rows = self.txn().open_stream(statement, types)?;

        self.txn()
            .connection
            .wait(rows.try_collect())
            .map_err(failure)
    }

    /// Gives the rows of some statements to `out` as text, and returns their number. `begin` gets the
    /// headings of each result.
    pub fn run_as_text(
        &self,
        text: &str,
        out: &mut dyn Answer,
        mut begin: impl FnMut(&mut dyn Answer, Vec<Heading>) -> Result<()>,
    ) -> Result<u64> {
        self.txn().connection.wait(async {
            let sent = self.txn().connection.client().simple_query_raw(text);
            let mut messages = pin!(sent.await.map_err(failure)?);

            let mut row = Row::default();
            let mut count = 0;
            while let Some(message) = messages.try_next().await.map_err(failure)? {
                match message {
                    SimpleQueryMessage::RowDescription(columns) => {
                        let names = columns.iter().map(|column| column.name());
                        begin(
                            out,
                            names.map(|name| Heading::new(name, Type::Text)).collect(),
                        )?;
                    }
                    SimpleQueryMessage::Row(cells) => {
                        copy_cells(&cells, &mut row)?;
                        out.row(&row)?;
                        count += 1;
                    }
                    _ => {}
                }
            }

            Ok(count)
        })
    }
}

/// Logs a statement, and its time when the span is dropped.
pub fn statement_span(sql: &Sql) -> EnteredSpan {
    tracing::debug_span!("statement", sql = %sql.logged()).entered()
}

pub fn headings(statement: &Statement) -> Vec<Heading> {
    let columns = statement.columns().iter();

    columns
        .map(|column| Heading::new(column.name(), type_of(column.type_())))
        .collect()
}

fn copy_cells(cells: &SimpleQueryRow, row: &mut Row) -> Result<()> {
    row.reset(0);

    for cell in 0..cells.len() {
        row.push(cells.try_get(cell).map_err(failure)?);
    }

    Ok(())
}
