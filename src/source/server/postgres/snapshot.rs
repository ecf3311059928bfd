//! A source's queries, in one read-only snapshot.

use std::borrow::Borrow;
use std::time::{Duration, Instant};

use tokio_postgres::types::Type as Wire;

use super::plan::Plan;
use crate::answer::{Answer, Heading};
use crate::connect::Database;
use crate::error::{Error, Result, list};
use crate::model::Ident;
use crate::source::server::contract::{Argument, CatalogQueries, Extract, Server, timed_out};
use crate::store::user_sql::{UserTxn, headings, statement_span};
use crate::store::{Access, Sql, Txn};
use crate::value::Row;

const FETCH_SOME_ROWS: &str = "fetch 20000 from rawvault";

/// One read-only snapshot of a database, for any number of queries.
pub struct Snapshot<T = Txn> {
    txn: UserTxn<T>,
    /// The database's own zone, if that is not UTC.
    database_zone: Option<String>,
}

impl Snapshot {
    pub fn begin(database: &Database, lock_timeout: Duration) -> Result<Snapshot> {
        let settings = sql!(file "source_settings", milliseconds = milliseconds(lock_timeout));
        let txn = UserTxn::begin(database, Access::Read, settings)?;

        let database_zone = txn.all(&sql!(file "source_zone"))?.pop();
        Ok(Snapshot { txn, database_zone })
    }
}

/// Runs a query with no parameters in a transaction that the vault has lent.
pub fn query_within(txn: UserTxn<&Txn>, extract: &Extract, out: &mut dyn Answer) -> Result<()> {
    Snapshot {
        txn,
        database_zone: None,
    }
    .read(extract, out)
}

impl<T: Borrow<Txn>> Snapshot<T> {
    /// Streams a query's rows, in PostgreSQL's own text.
    fn read(&self, extract: &Extract, out: &mut dyn Answer) -> Result<()> {
        let zone = extract.zone.map(|zone| zone.iana_name().unwrap_or("UTC"));
        let timeout = extract.timeout;
        let mut values = Vec::new();
        let mut types = Vec::new();

        for argument in &extract.arguments {
            let (value, ty) = match argument {
                Argument::Text(text) => (text.clone(), Wire::UNKNOWN),
                Argument::Instant(ldts) => (ldts.to_string(), Wire::TIMESTAMPTZ),
            };
            values.push(Some(value));
            types.push(ty);
        }

        let query = Sql::users(extract.sql, values);
        let clock = Clock {
            started: Instant::now(),
            timeout,
        };

        // A query that fails must leave the snapshot to the others.
        let outcome = self.txn.isolated(|| {
            self.txn.set_everywhere(&sql!(
                "set local timezone = {zone}",
                zone = Ident::stored(zone.unwrap_or("UTC"))
            ))?;
            self.fetch(&query, &types, zone.is_some(), &clock, out)?;
            self.check_tables_are_the_same()
        });

        match (outcome, timeout) {
            (Err(_), Some(timeout)) if clock.started.elapsed() >= timeout => {
                Err(timed_out(timeout))
            }
            (outcome, _) => outcome.map_err(explain_hidden_rows),
        }
    }

    fn fetch(
        &self,
        query: &Sql,
        types: &[Wire],
        has_zone: bool,
        clock: &Clock,
        out: &mut dyn Answer,
    ) -> Result<()> {
        let txn = &self.txn;
        clock.limit_next_statement(txn)?;

        // A cursor takes one query and nothing else. It also lets the query have parameters while
        // its rows come as text.
        let declare = sql!("declare rawvault no scroll cursor for {query}", query);
        txn.run_typed(&declare, types)?;
        let result = txn.describe("fetch 0 from rawvault")?;

        if !has_zone {
            self.check_zone(query, types)?;
        }

        // The server describes a domain by its base type.
        let columns = result.columns().iter();
        let is_padded = columns
            .map(|column| *column.type_() == Wire::BPCHAR)
            .collect();
        let mut out = Unpadded { out, is_padded };
        out.begin(&headings(&result))?;

        // The query does its work while its rows are fetched.
        let span = statement_span(query);
        if types.is_empty() {
            // With no cursor, the server streams the rows and may use several processes.
            txn.run_as_text(&query.numbered(), &mut out, |_, _| Ok(()))?;
        } else {
            while txn.run_as_text(FETCH_SOME_ROWS, &mut out, |_, _| Ok(()))? > 0 {
                clock.limit_next_statement(txn)?;
            }
        }
        span.exit();

        txn.script(&sql!(
            "set local statement_timeout to default; close rawvault"
        ))
    }

    /// Refuses a query in which an instant may meet a local time, unless the database's zone is UTC.
    /// Local times that are taken for UTC would make an incremental query miss hours of rows.
    fn check_zone(&self, query: &Sql, types: &[Wire]) -> Result<()> {
        let Some(zone) = &self.database_zone else {
            return Ok(());
        };
        if !types.contains(&Wire::TIMESTAMPTZ) {
            return Ok(());
        }

        let plan = Plan::of(&self.txn, query, types)?;
        let Some(place) = plan.zone_dependent_use(&self.txn)? else {
            return Ok(());
        };

        Err(Error::usage(format!(
            "`ldts` or `previous_ldts` may meet a time with no zone in {place}, and the \
             database's own zone is {zone}; give the source `timezone: {zone}`, or \
             `timezone: UTC` if its times are in UTC"
        )))
    }

    /// Fails if a table that the queries have read is not the one that the snapshot knows.
    fn check_tables_are_the_same(&self) -> Result<()> {
        let replaced: Vec<String> = self.txn.all(&sql!(file "source_replaced"))?;
        if replaced.is_empty() {
            return Ok(());
        }

        Err(Error::unavailable(format!(
            "{} was truncated, rewritten or swapped while the source was being read, so rows may \
             be missing; nothing was written: try again",
            list(replaced)
        )))
    }
}

impl Server for Snapshot {
    fn query(&mut self, extract: &Extract, out: &mut dyn Answer) -> Result<()> {
        self.read(extract, out)
    }

    fn catalog(&self) -> CatalogQueries {
        CatalogQueries {
            columns: include_str!("../../../../sql/catalogs/postgres_columns.sql"),
            keys: include_str!("../../../../sql/catalogs/postgres_keys.sql"),
        }
    }
}

/// A query's rows come by many statements, which share its time.
struct Clock {
    started: Instant,
    timeout: Option<Duration>,
}

impl Clock {
    fn limit_next_statement(&self, txn: &UserTxn<impl Borrow<Txn>>) -> Result<()> {
        let Some(timeout) = self.timeout else {
            return Ok(());
        };

        let left = timeout
            .checked_sub(self.started.elapsed())
            .ok_or_else(|| timed_out(timeout))?;
        txn.script(&sql!(
            "set local statement_timeout = {left}",
            left = milliseconds(left) + 1
        ))
    }
}

/// To the server, 0 means no limit.
fn milliseconds(time: Duration) -> i64 {
    time.as_millis().clamp(1, i32::MAX as u128 - 1) as i64
}

/// Replaces the usual advice about grants, if the cause is row-level security.
fn explain_hidden_rows(error: Error) -> Error {
    const INSUFFICIENT_PRIVILEGE: &str = "42501";

    let message = error.to_string();
    if error.sqlstate() != Some(INSUFFICIENT_PRIVILEGE) || !message.contains("row-level security") {
        return error;
    }

    let cause = match message.split_once(';') {
        Some((cause, _advice)) => cause,
        None => &message,
    };
    let explained = Error::usage(format!(
        "{cause}; hidden rows would be missed or taken for deleted, so read as a role with \
         BYPASSRLS, or through a view that the table's owner owns"
    ));

    explained
        .with_sqlstate(INSUFFICIENT_PRIVILEGE)
        .caused_by(error)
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

        let cells = row
            .iter()
            .zip(&self.is_padded)
            .map(|(cell, &is_padded)| match cell {
                Some(text) if is_padded => Some(text.trim_end_matches(' ')),
                other => other,
            });
        self.out.row(&cells.collect())
    }
}
