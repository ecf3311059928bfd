//! Running one query, and the hashes by which two of its results are compared.

use std::collections::HashSet;
use std::time::Duration;

use mysql_async::Conn;
use mysql_async::prelude::Queryable;

use super::failure::{check_warnings, failure};
use super::values::{CellWriter, heading, parameter};
use super::zone::SessionZone;
use crate::answer::{Answer, Heading};
use crate::error::Result;
use crate::source::server::contract::Extract;
use crate::value::Row;

/// The sum of the hashes of a result's rows, so that their order does not count.
#[derive(PartialEq, Eq)]
pub struct Digest(u128);

/// Keeps a hash of each row on its way to another answer.
pub struct Fingerprints<'a> {
    pub rows: HashSet<u64>,
    pub out: &'a mut dyn Answer,
}

impl Answer for Fingerprints<'_> {
    fn begin(&mut self, headings: &[Heading]) -> Result<()> {
        self.out.begin(headings)
    }

    fn row(&mut self, row: &Row) -> Result<()> {
        self.rows.insert(row.fingerprint() as u64);
        self.out.row(row)
    }
}

pub struct Discarded;

impl Answer for Discarded {
    fn begin(&mut self, _: &[Heading]) -> Result<()> {
        Ok(())
    }

    fn row(&mut self, _: &Row) -> Result<()> {
        Ok(())
    }
}

/// Runs the query in the zone that `cells` has for its session, and gives its rows to `out`.
pub async fn read(
    connection: &mut Conn,
    extract: &Extract<'_>,
    cells: &mut CellWriter<'_>,
    out: &mut dyn Answer,
) -> Result<Digest> {
    prepare_session(connection, cells.session, extract.timeout)
        .await
        .map_err(failure)?;

    let to_parameter = |argument| parameter(argument, cells.session, extract);
    let parameters: Vec<_> = extract.arguments.iter().map(to_parameter).collect();
    let mut result = connection
        .exec_iter(extract.sql, parameters)
        .await
        .map_err(failure)?;
    let columns = result.columns_ref().to_vec();
    out.begin(&Vec::from_iter(columns.iter().map(heading)))?;

    let mut sum: u128 = 0;
    let mut row = Row::default();
    while let Some(values) = result.next().await.map_err(failure)? {
        row.reset(columns.len());
        for (cell, column) in columns.iter().enumerate() {
            if let Some(value) = values.as_ref(cell) {
                cells.write(&mut row, cell, column, value)?;
            }
        }
        sum = sum.wrapping_add(row.fingerprint());
        out.row(&row)?;
    }

    check_warnings(connection).await?;
    Ok(Digest(sum))
}

async fn prepare_session(
    connection: &mut Conn,
    zone: SessionZone<'_>,
    timeout: Option<Duration>,
) -> mysql_async::Result<()> {
    connection
        .exec_drop("set time_zone = ?", (zone.setting(),))
        .await?;

    // To both servers, 0 means no limit. Each knows only its own setting.
    let timeout = timeout.unwrap_or(Duration::ZERO);
    let of_mariadb = format!("set max_statement_time = {}", timeout.as_secs_f64());
    if connection.query_drop(of_mariadb).await.is_err() {
        connection
            .query_drop(format!("set max_execution_time = {}", timeout.as_millis()))
            .await?;
    }
    Ok(())
}
