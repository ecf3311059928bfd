//! A transaction. Settings, locks and statements all end with it, so a pooler may hand the
//! connection on.

use std::pin::pin;
use std::time::Duration;

use futures_util::TryStreamExt;
use futures_util::future::join_all;
use tokio_postgres::RowStream;
use tokio_postgres::types::Type as Wire;

use super::citus::{Topology, setting_messages};
use super::failure::failure;
use super::format::Format;
use super::received::{Decode, Received};
use super::sql::Sql;
use crate::connect::{Connection, Database, is_interrupted};
use crate::error::{Error, Result};
use crate::model::Ident;
use crate::value::{Ldts, Row};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// One snapshot for all statements.
    Read,
    /// Each statement sees what was committed while the transaction waited for its locks.
    Write,
}

/// It is rolled back when it is dropped.
pub struct Txn {
    pub(super) connection: Connection,
    pub(super) schema: Ident,
    pub topology: Topology,
    /// Only a transaction that has not migrated the vault can meet an old format.
    pub format: Format,
}

/// Beginning and ending.
impl Txn {
    /// A transaction in the vault's schema. It has taken no snapshot yet.
    pub(super) fn begin(
        database: &Database,
        schema: &Ident,
        access: Access,
        lock_timeout: Duration,
    ) -> Result<Txn> {
        // To the server, 0 means no limit.
        let milliseconds = lock_timeout.as_millis().clamp(1, i32::MAX as u128) as i64;
        let settings = sql!(file "settings", schema, milliseconds);

        let mut txn = Txn::plain(database, access, Some(settings))?;
        txn.schema = schema.clone();
        Ok(txn)
    }

    /// A transaction under the user's own `search_path`, with values spelled as machines do.
    ///
    /// The SET LOCAL statements that `more` starts with reach Citus's workers. `set_config` would
    /// not.
    pub(super) fn plain(database: &Database, access: Access, more: Option<Sql>) -> Result<Txn> {
        let txn = Txn {
            connection: database.connection()?,
            schema: Ident::built_in(""),
            topology: Topology::OneServer,
            format: Format::NEWEST,
        };

        let begin = match access {
            Access::Read => "begin isolation level repeatable read, read only",
            Access::Write => "begin isolation level read committed",
        };
        let mut messages = vec![begin.to_owned()];
        messages.extend(setting_messages(&sql!(file "begin", more)));

        txn.pipeline(&messages)?;
        Ok(txn)
    }

    /// Runs SET LOCAL statements so that they reach Citus's workers too.
    pub(super) fn set_everywhere(&self, settings: &Sql) -> Result<()> {
        self.pipeline(&setting_messages(settings))
    }

    pub fn commit(self) -> Result<()> {
        if is_interrupted() {
            return Err(Error::unavailable("interrupted"));
        }

        // COMMIT alone reports success for a transaction that has failed.
        self.script(&sql!("select 1; commit"))?;

        self.connection.mark_clean();
        Ok(())
    }

    /// Whether the vault has the tables of format 2. Only a reader can meet one that has not.
    pub fn has_journal(&self) -> bool {
        self.format != Format::One
    }

    /// The role that has logged in.
    pub fn role(&self) -> Result<String> {
        self.one(&sql!("select session_user::text"))
    }

    /// The server's clock. `now()` would predate the wait for a lock.
    pub fn clock(&self) -> Result<Ldts> {
        self.one(&sql!("select clock_timestamp()"))
    }
}

/// Taking work back.
impl Txn {
    /// Marks the point that [`Txn::back_to_savepoint`] returns to.
    pub fn savepoint(&self) -> Result<()> {
        self.script(&sql!("savepoint batch"))
    }

    pub fn back_to_savepoint(&self) -> Result<()> {
        self.script(&sql!("rollback to batch"))
    }

    /// If the work fails, the transaction goes on as if it had not begun.
    pub fn isolated<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.script(&sql!("savepoint isolated"))?;

        match work() {
            Ok(result) => {
                self.script(&sql!("release isolated"))?;
                Ok(result)
            }
            Err(error) => {
                // If the connection is gone too, the work's own error says more.
                let _ = self.script(&sql!("rollback to isolated; release isolated"));
                Err(error)
            }
        }
    }

    /// Afterwards the transaction goes on as if the work had not begun, whether or not that has failed.
    pub(super) fn without_trace<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.script(&sql!("savepoint without_trace"))?;
        let outcome = work();

        // If the connection is gone, the work's own error says more.
        let rollback = self.script(&sql!("rollback to without_trace; release without_trace"));
        outcome.and_then(|result| rollback.map(|()| result))
    }

    /// Runs a script, and goes on as if it had not run if the server refuses it. The inner result
    /// is the script's. The outer one fails only if the transaction is lost.
    pub(super) fn attempt(&self, sql: &Sql) -> Result<Result<()>> {
        let guarded = sql!("savepoint attempt; {sql}; release attempt", sql);
        let Err(refusal) = self.script(&guarded) else {
            return Ok(Ok(()));
        };

        match self.script(&sql!("rollback to attempt; release attempt")) {
            Ok(()) => Ok(Err(refusal)),
            Err(_) => Err(refusal),
        }
    }
}

/// Running statements.
impl Txn {
    /// Statements with no parameters, in one round trip.
    pub(super) fn script(&self, sql: &Sql) -> Result<()> {
        self.pipeline(&[sql.numbered()])
    }

    /// Returns how many rows the statement touched.
    pub(super) fn execute(&self, sql: &Sql) -> Result<u64> {
        self.stream(sql, |_| Ok(()))
    }

    /// The one row of a query.
    pub(super) fn one<T: Decode>(&self, sql: &Sql) -> Result<T> {
        self.first(sql)?
            .ok_or_else(|| Error::damaged("a query that always gives a row has given none"))
    }

    /// The first row of a query, if it has any.
    pub(super) fn first<T: Decode>(&self, sql: &Sql) -> Result<Option<T>> {
        Ok(self.all(sql)?.into_iter().next())
    }

    pub(super) fn all<T: Decode>(&self, sql: &Sql) -> Result<Vec<T>> {
        let mut rows = Vec::new();

        self.stream(sql, |row| {
            rows.push(row.take()?);
            Ok(())
        })?;

        Ok(rows)
    }

    /// Streams a result as canonical text, for rows that go to the user as they are.
    pub(super) fn each(&self, sql: &Sql, mut each: impl FnMut(&Row) -> Result<()>) -> Result<u64> {
        let mut row = Row::default();

        self.stream(sql, |received| {
            received.values_into(received.width(), &mut row)?;
            each(&row)
        })
    }

    /// Streams a result, and returns how many rows the statement touched. `each` cannot use the
    /// transaction, which is busy until the result has ended.
    pub(super) fn stream(
        &self,
        sql: &Sql,
        mut each: impl FnMut(&mut Received) -> Result<()>,
    ) -> Result<u64> {
        let _span = tracing::debug_span!("statement", sql = %sql.logged()).entered();
        let mut rows = pin!(self.open_stream(sql, &[])?);

        self.connection.wait(async {
            while let Some(row) = rows.try_next().await.map_err(failure)? {
                if let Err(error) = each(&mut Received::new(row)) {
                    // Otherwise the rollback would wait for the rest of the result.
                    self.connection.abandon();
                    return Err(error);
                }
            }

            // A statement that is no query and changes no rows reports no number.
            Ok(rows.rows_affected().unwrap_or(0))
        })
    }

    /// The server works out the types of the parameters past `types`.
    pub(super) fn open_stream(&self, sql: &Sql, types: &[Wire]) -> Result<RowStream> {
        let types = types
            .iter()
            .cloned()
            .chain(std::iter::repeat(Wire::UNKNOWN));
        let parameters = sql.parameters().iter().zip(types);

        let text = sql.numbered();
        let query = self.connection.client().query_typed_raw(&text, parameters);
        self.connection.wait(query).map_err(failure)
    }

    /// Sends messages in one round trip, and reports the first that fails.
    fn pipeline(&self, messages: &[String]) -> Result<()> {
        let _span = tracing::debug_span!("statement", sql = %messages.join("; ")).entered();

        let client = self.connection.client();
        let sent = messages.iter().map(|message| client.batch_execute(message));

        for answer in self.connection.wait(join_all(sent)) {
            answer.map_err(failure)?;
        }
        Ok(())
    }
}

impl Drop for Txn {
    fn drop(&mut self) {
        // If this fails, the connection is closed, which rolls back too.
        if self.connection.is_in_use() && self.script(&sql!("rollback")).is_ok() {
            self.connection.mark_clean();
        }
    }
}
