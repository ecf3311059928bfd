//! Binary COPY into a table.

use std::pin::Pin;

use bytes::Bytes;
use futures_util::SinkExt;
use tokio_postgres::CopyInSink;

use super::Txn;
use super::sql::Sql;
use super::txn::failure;
use crate::error::{Error, Result};
use crate::model::Table;
use crate::value::{Row, encode};

const HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
const TRAILER: &[u8] = &[0xFF, 0xFF];

/// It starts with its first rows, so that a table with nothing new costs no statement.
pub struct Copy<'a> {
    txn: &'a Txn,
    table: &'a Table,
    sink: Option<Pin<Box<CopyInSink<Bytes>>>>,
    pending: Vec<u8>,
}

impl<'a> Copy<'a> {
    /// How many bytes are worth a message.
    pub const CHUNK: usize = 64 << 10;

    pub fn new(txn: &'a Txn, table: &'a Table) -> Self {
        Copy { txn, table, sink: None, pending: Vec::new() }
    }

    /// Adds a row that has the canonical text of each of the table's columns.
    pub fn row(&mut self, row: &Row) -> Result<()> {
        self.pending.extend((self.table.columns.len() as u16).to_be_bytes());
        self.table
            .columns
            .iter()
            .zip(row.iter())
            .for_each(|(column, value)| encode(column.ty, value, &mut self.pending));
        self.send(Vec::new())
    }

    /// Adds encoded rows.
    pub fn send(&mut self, rows: Vec<u8>) -> Result<()> {
        if self.pending.is_empty() {
            self.pending = rows;
        } else {
            self.pending.extend(rows);
        }
        if self.pending.len() >= Self::CHUNK { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        let connection = &self.txn.connection;
        let sink = match &mut self.sink {
            Some(sink) => sink,
            closed => {
                let columns = Sql::list(self.table.columns.iter().map(|column| &column.name));
                let copy =
                    sql!("copy {table} ({columns}) from stdin (format binary)", table = self.table.name, columns);
                self.pending.splice(..0, HEADER.iter().copied());
                closed
                    .insert(Box::pin(connection.wait(connection.client().copy_in(&copy.numbered())).map_err(failure)?))
            }
        };
        connection.wait(sink.send(std::mem::take(&mut self.pending).into())).map_err(failure)
    }

    /// Ends it. `rows` is how many were sent: a trigger could drop some without an error.
    pub fn finish(mut self, rows: u64) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        self.pending.extend(TRAILER);
        self.flush()?;
        let Some(sink) = &mut self.sink else { return Ok(()) };
        match self.txn.connection.wait(sink.as_mut().finish()).map_err(|error| failure(error).at(&self.table.name))? {
            taken if taken == rows => Ok(()),
            taken => Err(Error::refused(format!(
                "{} took {taken} of {rows} rows; remove the trigger that drops the others",
                self.table.name
            ))),
        }
    }
}
