//! Binary COPY into a table.
//!
//! The format is described in <https://www.postgresql.org/docs/current/sql-copy.html>.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::SinkExt;
use tokio_postgres::CopyInSink;

use super::failure::failure;
use super::sql::Sql;
use super::txn::Txn;
use crate::error::{Refusal, Result};
use crate::model::Table;
use crate::value::{Row, encode};

/// The signature, no flags, and no extension.
const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = &[0xFF, 0xFF];

/// Takes some encoded rows.
pub type SendRows<'s> = &'s mut dyn FnMut(Vec<u8>) -> Result<()>;

/// The statement starts with the first rows, so that a table with nothing new costs none. From then
/// until [`Copy::finish`], the transaction can do nothing else.
pub struct Copy<'a> {
    txn: &'a Txn,
    table: &'a Table,
    statement: Option<Statement>,
    pending: Vec<u8>,
}

struct Statement {
    sink: Pin<Box<CopyInSink<Bytes>>>,
    /// It times the statement until it is dropped.
    _span: tracing::Span,
}

impl<'a> Copy<'a> {
    /// How many bytes are worth a message.
    pub const CHUNK: usize = 64 << 10;

    pub fn new(txn: &'a Txn, table: &'a Table) -> Self {
        Copy {
            txn,
            table,
            statement: None,
            pending: Vec::new(),
        }
    }

    /// Copies all rows that `produce` sends, and returns their number.
    pub fn all(
        txn: &Txn,
        table: &Table,
        produce: impl FnOnce(&Table, SendRows) -> Result<u64>,
    ) -> Result<u64> {
        let mut copy = Copy::new(txn, table);
        let count = produce(table, &mut |rows| copy.send(rows))?;

        copy.finish(count)?;
        Ok(count)
    }

    /// Adds a row that has the canonical text of each of the table's columns.
    pub fn row(&mut self, row: &Row) -> Result<()> {
        let columns = &self.table.columns;

        self.pending.extend((columns.len() as u16).to_be_bytes());
        for (column, value) in columns.iter().zip(row.iter()) {
            encode(column.ty, value, &mut self.pending);
        }

        self.flush_if_full()
    }

    /// Adds encoded rows.
    pub fn send(&mut self, rows: Vec<u8>) -> Result<()> {
        if self.pending.is_empty() {
            self.pending = rows;
        } else {
            self.pending.extend(rows);
        }

        self.flush_if_full()
    }

    /// Ends it. `rows` is how many were added: a trigger could drop some without an error.
    pub fn finish(mut self, rows: u64) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }

        self.pending.extend(TRAILER);
        let txn = self.txn;
        let name = &self.table.name;
        let sink = &mut self.flush()?.sink;

        let outcome = txn.connection.wait(sink.as_mut().finish());
        let taken = outcome.map_err(|error| failure(error).at(name))?;
        if taken != rows {
            return Err(Refusal::Database(format!(
                "{name} took {taken} of {rows} rows; remove the trigger that drops the others"
            ))
            .into());
        }

        Ok(())
    }

    fn flush_if_full(&mut self) -> Result<()> {
        if self.pending.len() >= Self::CHUNK {
            self.flush()?;
        }

        Ok(())
    }

    fn flush(&mut self) -> Result<&mut Statement> {
        let statement = match self.statement.take() {
            Some(statement) => statement,
            None => self.start()?,
        };
        let statement = self.statement.insert(statement);

        let message = Bytes::from(std::mem::take(&mut self.pending));
        let sending = statement.sink.send(message);
        self.txn.connection.wait(sending).map_err(failure)?;

        Ok(statement)
    }

    fn start(&mut self) -> Result<Statement> {
        let columns = Sql::list(self.table.columns.iter().map(|column| &column.name));
        let copy = sql!(
            "copy {table} ({columns}) from stdin (format binary)",
            table = self.table.name,
            columns
        );
        let span = tracing::debug_span!("statement", sql = %copy.logged());

        let connection = &self.txn.connection;
        let sink = connection.wait(connection.client().copy_in(&copy.numbered()));
        self.pending.splice(..0, HEADER.iter().copied());

        Ok(Statement {
            sink: Box::pin(sink.map_err(failure)?),
            _span: span,
        })
    }
}
