//! A transaction. Settings, locks and statements all end with it, so a pooler may hand the connection on.

use std::pin::pin;
use std::time::Duration;

use bytes::BytesMut;
use futures_util::TryStreamExt;
use futures_util::future::join_all;
use tokio_postgres::types::{Format as WireFormat, FromSql, IsNull, ToSql, Type as Wire, to_sql_checked};

use super::Format;
use super::sql::{Parameter, Sql};
use crate::connect::{Connection, Database, explain, is_interrupted};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Ident;
use crate::value::{Ldts, Row, Type, decode};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// One snapshot for all statements.
    Read,
    /// Each statement sees what was committed while the transaction waited for its locks.
    Write,
}

pub struct Txn {
    pub(super) connection: Connection,
    pub(super) schema: Ident,
    /// The database is a Citus coordinator that has workers, or has the vault's tables in shards.
    pub(super) citus: bool,
    pub(super) format: Format,
}

type Failure = Box<dyn std::error::Error + Sync + Send>;

/// The statement decides a parameter's type.
impl ToSql for Parameter {
    fn to_sql(&self, _: &Wire, out: &mut BytesMut) -> Result<IsNull, Failure> {
        out.extend_from_slice(match self {
            Parameter::Text(None) => return Ok(IsNull::Yes),
            Parameter::Text(Some(text)) => text.as_bytes(),
            Parameter::Array(bytes) => bytes,
        });
        Ok(IsNull::No)
    }

    fn accepts(_: &Wire) -> bool {
        true
    }

    fn encode_format(&self, _: &Wire) -> WireFormat {
        if matches!(self, Parameter::Text(_)) { WireFormat::Text } else { WireFormat::Binary }
    }

    to_sql_checked!();
}

struct Binary<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Binary<'a> {
    fn from_sql(_: &Wire, raw: &'a [u8]) -> Result<Self, Failure> {
        Ok(Binary(raw))
    }

    fn accepts(_: &Wire) -> bool {
        true
    }
}

/// A row of a result, as the server sent it.
pub(super) struct Received(tokio_postgres::Row);

impl Received {
    /// A value's binary form. NULL gives no bytes.
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.get(column).unwrap_or_default()
    }

    fn get(&self, column: usize) -> Option<&[u8]> {
        Some(self.0.try_get::<_, Option<Binary>>(column).ok()??.0)
    }

    /// An integer, boolean or timestamp. NULL gives 0.
    pub fn number(&self, column: usize) -> i64 {
        let bytes = self.bytes(column);
        bytes.iter().fold(-i64::from(bytes.first().is_some_and(|&b| b >= 0x80)), |n, &b| n << 8 | i64::from(b))
    }

    pub fn text(&self, column: usize) -> &str {
        std::str::from_utf8(self.bytes(column)).unwrap_or_default()
    }

    /// Sets a cell of `row` to a value's canonical text.
    pub fn decode(&self, column: usize, row: &mut Row, cell: usize) -> Result<()> {
        let Some(bytes) = self.get(column) else { return Ok(()) };
        let about = &self.0.columns()[column];
        row.write(cell, |out| decode(type_of(about.type_()), bytes, out)).map_err(|why| {
            Error::refused(format!(
                "column `{}` holds a value that rawvault cannot have written: it {why}",
                about.name()
            ))
        })
    }
}

static WIRE_TYPES: [(Type, Wire); 15] = [
    (Type::Text, Wire::TEXT),
    (Type::Bytea, Wire::BYTEA),
    (Type::Timestamptz, Wire::TIMESTAMPTZ),
    (Type::Integer, Wire::INT4),
    (Type::Bigint, Wire::INT8),
    (Type::Numeric(None), Wire::NUMERIC),
    (Type::Boolean, Wire::BOOL),
    (Type::Timestamp, Wire::TIMESTAMP),
    (Type::Date, Wire::DATE),
    (Type::Time, Wire::TIME),
    (Type::Double, Wire::FLOAT8),
    (Type::Uuid, Wire::UUID),
    (Type::Jsonb, Wire::JSONB),
    // Only a user's own query gives these.
    (Type::Integer, Wire::INT2),
    (Type::Double, Wire::FLOAT4),
];

pub(super) fn type_of(wire: &Wire) -> Type {
    WIRE_TYPES.iter().find(|(_, own)| own == wire).map_or(Type::Text, |(ty, _)| *ty)
}

pub(super) fn wire_type(ty: Type) -> Wire {
    WIRE_TYPES.iter().find(|(own, _)| *own == ty.unconstrained()).map_or(Wire::TEXT, |(_, wire)| wire.clone())
}

pub(super) fn failure(error: tokio_postgres::Error) -> Error {
    let message = explain(&error);
    let Some(code) = error.code().map(|code| code.code()) else {
        return Error::unavailable(format!("the connection to the database broke ({message}); try again"));
    };
    let (kind, advice) = match (code, code.get(..2).unwrap_or_default()) {
        ("55P03", _) => (
            ErrorKind::Unavailable,
            "; another load, migration or reader is at work: try again, or raise --lock-timeout",
        ),
        // The session's time-outs, for an idle transaction and for a long one.
        ("25P03" | "25P04", _) => (ErrorKind::Unavailable, "; try again"),
        // The server's hint names the setting to raise, in any language.
        ("53200", _) if message.contains("locks_per_transaction") => (ErrorKind::Usage, ""),
        (_, "08" | "40" | "53" | "57" | "58") => (ErrorKind::Unavailable, "; try again"),
        ("42501", _) => (ErrorKind::Usage, "; docs/operations.md lists the grants that a loader and a reader need"),
        (_, "0A" | "25" | "2B" | "3F" | "42") => (ErrorKind::Usage, ""),
        _ => (ErrorKind::Refused, ""),
    };
    Error::new(kind, format!("PostgreSQL: {message}{advice}")).with_sqlstate(code)
}

/// A script as messages, so that its SET LOCAL statements hold on Citus's workers too. No value in it has a semicolon.
///
/// For each SET, Citus sends the workers the whole message that it came in. So each goes alone, and the passing on ends
/// before anything else runs. A server without Citus takes the `citus.` setting for a custom one, and ignores it.
fn setting_messages(script: &Sql) -> Vec<String> {
    let text = script.numbered();
    let mut statements = text.split(';').map(str::trim).filter(|statement| !statement.is_empty()).peekable();

    let mut messages = vec!["set local citus.propagate_set_commands = 'local'"];
    while let Some(setting) = statements.next_if(|statement| statement.starts_with("set local ")) {
        messages.push(setting);
    }
    messages.push("set local citus.propagate_set_commands to default");
    messages.extend(statements);

    messages.into_iter().map(String::from).collect()
}

impl Txn {
    /// A transaction under the user's own `search_path`, with values spelled as machines do.
    /// The SET LOCAL statements that `more` starts with reach Citus's workers, which `set_config` does not.
    pub(super) fn plain(database: &Database, access: Access, more: Option<Sql>) -> Result<Txn> {
        let txn =
            Txn { connection: database.connection()?, schema: Ident::own(""), citus: false, format: Format::NEWEST };
        let mode = if access == Access::Read { "repeatable read, read only" } else { "read committed" };

        let mut messages = vec![sql!("begin isolation level {mode}", mode).numbered()];
        messages.extend(setting_messages(&sql!(file "begin", more)));
        txn.pipeline(&messages)?;
        Ok(txn)
    }

    /// Sends messages in one round trip, and reports the first that fails.
    fn pipeline(&self, messages: &[String]) -> Result<()> {
        let client = self.connection.client();
        let answers = self.connection.wait(join_all(messages.iter().map(|message| client.batch_execute(message))));
        answers.into_iter().collect::<Result<(), _>>().map_err(failure)
    }

    /// A transaction in the vault's schema. It has taken no snapshot yet.
    pub(super) fn begin(database: &Database, schema: &Ident, access: Access, lock_timeout: Duration) -> Result<Txn> {
        let milliseconds = lock_timeout.as_millis().clamp(1, i32::MAX as u128) as i64;
        let mut txn = Txn::plain(database, access, Some(sql!(file "settings", schema, milliseconds)))?;
        txn.schema = schema.clone();
        Ok(txn)
    }

    /// The vault's format. Only a transaction that has not migrated the vault can meet an old one.
    pub fn format(&self) -> Format {
        self.format
    }

    /// Statements with no parameters, in one round trip.
    pub(super) fn script(&self, sql: &Sql) -> Result<()> {
        self.connection.wait(self.connection.client().batch_execute(&sql.numbered())).map_err(failure)
    }

    pub(super) fn open_stream(&self, sql: &Sql, types: &[Wire]) -> Result<tokio_postgres::RowStream> {
        let types = types.iter().cloned().chain(std::iter::repeat(Wire::UNKNOWN));
        let parameters = sql.parameters().iter().zip(types);
        self.connection.wait(self.connection.client().query_typed_raw(&sql.numbered(), parameters)).map_err(failure)
    }

    /// Streams a result. `each` cannot use the transaction. Returns how many rows the statement touched.
    pub(super) fn stream(&self, sql: &Sql, mut each: impl FnMut(&Received) -> Result<()>) -> Result<u64> {
        let mut rows = pin!(self.open_stream(sql, &[])?);
        self.connection.wait(async {
            while let Some(row) = rows.try_next().await.map_err(failure)? {
                each(&Received(row)).inspect_err(|_| self.connection.abandon())?;
            }
            Ok(rows.rows_affected().unwrap_or(0))
        })
    }

    /// Streams a result as canonical text.
    pub(super) fn each(&self, sql: &Sql, mut each: impl FnMut(&Row) -> Result<()>) -> Result<u64> {
        let mut row = Row::default();
        self.stream(sql, |received| {
            row.reset(received.0.len());
            (0..row.width()).try_for_each(|column| received.decode(column, &mut row, column))?;
            each(&row)
        })
    }

    pub(super) fn rows(&self, sql: &Sql) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.each(sql, |row| {
            rows.push(row.clone());
            Ok(())
        })
        .map(|_| rows)
    }

    pub(super) fn execute(&self, sql: &Sql) -> Result<u64> {
        self.stream(sql, |_| Ok(()))
    }

    /// The one integer, boolean or timestamp that a query gives.
    pub(super) fn number(&self, sql: &Sql) -> Result<i64> {
        let mut number = 0;
        self.stream(sql, |row| {
            number = row.number(0);
            Ok(())
        })
        .map(|_| number)
    }

    /// Runs a script. If the server refuses it, the transaction goes on as if it had not run.
    pub(super) fn attempt(&self, sql: &Sql) -> Result<Result<()>> {
        match self.script(&sql!("savepoint attempt; {sql}; release attempt", sql)) {
            Err(error) => self
                .script(&sql!("rollback to attempt; release attempt"))
                .map(|()| Err(error.clone()))
                .map_err(|_| error),
            done => Ok(done),
        }
    }

    /// The server's clock. `now()` would predate the wait for a lock.
    pub fn clock(&self) -> Result<Ldts> {
        self.number(&sql!("select clock_timestamp()")).map(Ldts)
    }

    pub fn savepoint(&self) -> Result<()> {
        self.script(&sql!("savepoint batch"))
    }

    pub fn back_to_savepoint(&self) -> Result<()> {
        self.script(&sql!("rollback to batch"))
    }

    pub fn commit(self) -> Result<()> {
        if is_interrupted() {
            return Err(Error::unavailable("interrupted"));
        }
        // COMMIT alone reports success for a transaction that has failed.
        self.script(&sql!("select 1; commit")).map(|()| self.connection.mark_clean())
    }
}

impl Drop for Txn {
    fn drop(&mut self) {
        // Closing the connection rolls back too, and does not wait for the rest of a result.
        if self.connection.is_in_use() && self.script(&sql!("rollback")).is_ok() {
            self.connection.mark_clean();
        }
    }
}
