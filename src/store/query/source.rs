//! A source's queries, in one read-only snapshot.

use std::time::Duration;

use tokio_postgres::types::Type as Wire;

use super::plan::Plan;
use super::{headings, simple, typed};
use crate::answer::{Answer, Heading};
use crate::connect::Database;
use crate::error::{Error, Result, list};
use crate::store::sql::Sql;
use crate::store::txn::failure;
use crate::store::{Access, Txn};
use crate::value::{Ldts, Row};

/// A value for one of a query's parameters.
pub enum Argument {
    /// Its type is what the query makes of it.
    Text(String),
    Instant(Ldts),
}

/// One read-only snapshot of a database, for any number of queries. Their rows count only after [`Snapshot::finish`].
pub struct Snapshot {
    txn: Txn,
    /// The database's own zone, if that is not UTC and the model names none.
    undeclared_zone: Option<String>,
}

impl Snapshot {
    /// `zone` is that of the source's local times.
    pub fn begin(database: &Database, zone: Option<&str>, lock_timeout: Duration) -> Result<Snapshot> {
        // To the server, 0 means no limit.
        let milliseconds = lock_timeout.as_millis().clamp(1, i32::MAX as u128) as i64;
        // Citus passes SET LOCAL on to its workers, but not `set_config`.
        let zone_setting =
            zone.map(|zone| sql!("set local timezone = {zone};\n", zone = crate::model::Ident::stored(zone)));
        let settings = sql!("{zone_setting}{rest}", zone_setting, rest = sql!(file "source_settings", milliseconds));
        let txn = Txn::plain(database, Access::Read, Some(settings))?;
        // What the user's statements do to the session must not reach a load.
        txn.connection.abandon();

        let undeclared_zone = match zone {
            Some(_) => None,
            None => txn.rows(&sql!(file "source_zone"))?.first().map(|row| row.text(0).to_owned()),
        };
        Ok(Snapshot { txn, undeclared_zone })
    }

    /// Streams the rows, in PostgreSQL's own text.
    pub fn query(&self, query: &str, arguments: &[Argument], out: &mut dyn Answer) -> Result<()> {
        let bound = arguments.iter().map(|argument| match argument {
            Argument::Text(text) => (Some(text.clone()), Wire::UNKNOWN),
            Argument::Instant(ldts) => (Some(ldts.to_string()), Wire::TIMESTAMPTZ),
        });
        let (values, types): (Vec<_>, Vec<_>) = bound.unzip();
        let query = Sql::users(query, values);

        self.read(&query, &types, out).map_err(explain_hidden_rows)
    }

    fn read(&self, query: &Sql, types: &[Wire], out: &mut dyn Answer) -> Result<()> {
        let txn = &self.txn;
        // A cursor takes one query and nothing else, and lets parameters meet results in text.
        typed(txn, &sql!("declare rawvault no scroll cursor for {query}", query), types)?;
        let fetch = txn.connection.wait(txn.connection.client().prepare("fetch 0 from rawvault")).map_err(failure)?;
        self.check_zone(query, types)?;

        // The server describes a domain by its base type.
        let is_padded = fetch.columns().iter().map(|column| *column.type_() == Wire::BPCHAR).collect();
        let mut out = Unpadded { out, is_padded };
        out.begin(&headings(fetch.columns()))?;
        while simple(txn, "fetch 20000 from rawvault", &mut out, |_, _| Ok(()))? > 0 {}
        txn.script(&sql!("close rawvault"))
    }

    /// Local times that are taken for UTC would make an incremental query miss hours of rows.
    fn check_zone(&self, query: &Sql, types: &[Wire]) -> Result<()> {
        let Some(zone) = &self.undeclared_zone else { return Ok(()) };
        if !types.contains(&Wire::TIMESTAMPTZ) {
            return Ok(());
        }

        match Plan::of(&self.txn, query, types)?.zone_dependent_use(&self.txn)? {
            None => Ok(()),
            Some(place) => Err(Error::usage(format!(
                "`ldts` or `previous_ldts` may meet a time with no zone in {place}, and the database's own zone is \
                 {zone}; give the source `timezone: {zone}`, or `timezone: UTC` if its times are in UTC"
            ))),
        }
    }

    /// Fails if a table that the queries have read is not the one that the snapshot knows.
    pub fn finish(self) -> Result<()> {
        let replaced = self.txn.rows(&sql!(file "source_replaced"))?;
        if replaced.is_empty() {
            return Ok(());
        }
        Err(Error::unavailable(format!(
            "{} was truncated, rewritten or swapped while the source was being read, so rows may be missing; \
             nothing was written: try again",
            list(replaced.iter().map(|row| row.text(0)))
        )))
    }
}

fn explain_hidden_rows(error: Error) -> Error {
    const INSUFFICIENT_PRIVILEGE: &str = "42501";

    let message = error.to_string();
    if error.sqlstate() != Some(INSUFFICIENT_PRIVILEGE) || !message.contains("row-level security") {
        return error;
    }
    let cause = message.split_once(';').map_or(&*message, |(cause, _)| cause);
    Error::usage(format!(
        "{cause}; hidden rows would be missed or taken for deleted, so read as a role with BYPASSRLS, or through a \
         view that the table's owner owns"
    ))
    .with_sqlstate(INSUFFICIENT_PRIVILEGE)
}

/// Takes the padding off `char(n)` values, as a cast to text does.
struct Unpadded<'a> {
    out: &'a mut dyn Answer,
    is_padded: Vec<bool>,
}

impl Answer for Unpadded<'_> {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.out.begin(headings)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        if !self.is_padded.contains(&true) {
            return self.out.row(row);
        }
        let cells = row.iter().zip(&self.is_padded).map(|(cell, &is_padded)| match cell {
            Some(text) if is_padded => Some(text.trim_end_matches(' ')),
            other => other,
        });
        self.out.row(&cells.collect())
    }
}
