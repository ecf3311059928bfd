//! One read-only snapshot of a MySQL database, and the checks that a query has given its true rows.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use mysql_async::Conn;
use mysql_async::prelude::Queryable;
use tokio::runtime::Runtime;

use super::failure::failure;
use super::form::{Form, reads_the_clock};
use super::login::Settings;
use super::result::{Digest, Discarded, Fingerprints, read};
use super::values::{CellWriter, RepeatedHours};
use super::zone::{self, SessionZone};
use crate::answer::Answer;
use crate::connect::{install_default_cryptography, runtime};
use crate::error::{Error, Result};
use crate::source::server::contract::{Argument, CatalogQueries, Extract, Server, timed_out};
use crate::value::limits::LONGEST_ROW;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// The server ends a query that takes too long. It gets this much more time to say so.
const GRACE: Duration = Duration::from_secs(5);

/// This query gives 0 only if the server's zone is UTC. It also tests half a year ahead, since London's clock is UTC's in winter.
const OFFSET_NOW_OR_IN_HALF_A_YEAR: &str = "select abs(timestampdiff(minute, utc_timestamp(), now())) + abs(timestampdiff(minute, now() \
     + interval 182 day, from_unixtime(unix_timestamp() + 182 * 86400)))";

/// How many statements the server has begun that can put other rows under a table's name. An ordinary
/// login can see nothing that says which table they were about.
const SWAPS_SO_FAR: &str = "show global status where variable_name in ('Com_rename_table', 'Com_alter_table', 'Com_create_view')";

pub struct MySql {
    runtime: &'static Runtime,
    settings: Settings,
    lock_timeout: Duration,
    /// There is none once it has been given up in the middle of a query.
    connection: Option<Conn>,
    /// The server's own clock is not in UTC.
    has_local_zone: bool,
    /// The answer to [`SWAPS_SO_FAR`] from before the snapshot.
    swaps_before: Vec<(String, String)>,
    /// No query has run yet, so the snapshot is as good as the present.
    is_fresh: bool,
}

impl MySql {
    pub fn begin(url: &str, lock_timeout: Duration) -> Result<MySql> {
        install_default_cryptography();
        MySql::begin_with(Settings::parse(url)?, lock_timeout)
    }

    fn begin_with(settings: Settings, lock_timeout: Duration) -> Result<MySql> {
        let runtime = runtime()?;
        let connecting = runtime.block_on(async {
            tokio::time::timeout(CONNECT_TIMEOUT, settings.clone().connect()).await
        });
        let connection = connecting
            .map_err(|_| Error::unavailable("the MySQL server does not answer; try again"))?;

        let mut server = MySql {
            runtime,
            settings,
            lock_timeout,
            connection: Some(connection.map_err(failure)?),
            has_local_zone: false,
            swaps_before: Vec::new(),
            is_fresh: true,
        };
        runtime.block_on(server.start_snapshot()).map_err(failure)?;
        Ok(server)
    }

    async fn start_snapshot(&mut self) -> mysql_async::Result<()> {
        let connection = self.connection.as_mut().expect("it has just been made");
        let offset: Option<i64> = connection.query_first(OFFSET_NOW_OR_IN_HALF_A_YEAR).await?;
        self.has_local_zone = offset != Some(0);

        // An administrator's limit on rows would cut a snapshot short, with no error.
        let seconds = self.lock_timeout.as_secs().max(1);
        connection
            .query_drop(format!(
                "set names utf8mb4, sql_select_limit = 18446744073709551615, lock_wait_timeout = \
                 {seconds}, group_concat_max_len = {LONGEST_ROW}"
            ))
            .await?;
        // MariaDB lists only 64 warnings. MySQL lists 1,024, and lets only administrators ask for more.
        connection
            .query_drop("set sql_notes = 0 /*M! , max_error_count = 65535 */")
            .await?;
        self.swaps_before = connection.query(SWAPS_SO_FAR).await?;

        connection
            .query_drop("set session transaction isolation level repeatable read")
            .await?;
        connection
            .query_drop("start transaction with consistent snapshot, read only")
            .await
    }

    /// Refuses a query that is given an instant, if the source names no zone and the server's is not UTC.
    /// Local times that are taken for UTC would make an incremental query miss hours of rows.
    fn check_zone(&self, extract: &Extract) -> Result<()> {
        if !has_instant(extract) || !self.has_local_zone || extract.zone.is_some() {
            return Ok(());
        }

        Err(Error::usage(
            "`ldts` or `previous_ldts` may meet a time with no zone, and the server's own zone is \
             not UTC; give the source its `timezone`, or `timezone: UTC` if its times are in UTC",
        ))
    }

    /// Does some work on the connection, within the query's `timeout`.
    fn within<T>(
        &mut self,
        timeout: Option<Duration>,
        work: impl AsyncFnOnce(&mut Conn) -> Result<T>,
    ) -> Result<T> {
        let Some(connection) = &mut self.connection else {
            return Err(Error::unavailable(
                "an earlier query has lost the connection; try again",
            ));
        };

        let started = Instant::now();
        let patience = timeout.map_or(Duration::MAX, |timeout| timeout + GRACE);
        let outcome = self
            .runtime
            .block_on(async { tokio::time::timeout(patience, work(connection)).await });
        if outcome.is_err() {
            let _inside_runtime = self.runtime.enter();
            self.connection = None;
        }

        // Some functions end early, and with no error, when the server stops their query.
        match (outcome, timeout) {
            (_, Some(timeout)) if started.elapsed() >= timeout => Err(timed_out(timeout)),
            (outcome, _) => outcome.unwrap_or_else(|_| Err(timed_out(patience))),
        }
    }

    fn read(
        &mut self,
        extract: &Extract,
        cells: &mut CellWriter,
        out: &mut dyn Answer,
    ) -> Result<Digest> {
        self.within(extract.timeout, async |connection| {
            read(connection, extract, cells, out).await
        })
    }

    /// Runs the query so that its times are right in every season of the source's zone.
    fn read_in_zone(&mut self, extract: &Extract, out: &mut dyn Answer) -> Result<Digest> {
        let usual = zone::usual_offset(extract);
        let fixed = |offset| CellWriter::new(SessionZone::Fixed(offset), extract.zone);
        let seasons = extract
            .zone
            .and_then(|zone| Some((zone, zone::other_offset(zone, usual)?)));
        let Some((zone, other_offset)) = seasons else {
            return self.read(extract, &mut fixed(usual), out);
        };

        let form = self.within(extract.timeout, async |connection| {
            Form::of(connection, extract.sql).await
        })?;
        if form.only_selects_columns {
            return self.read(extract, &mut fixed(usual), out);
        }

        let name = self.within(None, async |connection| {
            zone::name_on_server(connection, zone).await
        })?;
        if let Some(name) = name {
            // A local time in the hour that comes twice does not say which instant it is. So a first
            // run with a fixed offset finds the offsets of such times.
            let mut named = CellWriter::new(SessionZone::Named(name, zone), extract.zone);
            if form.has_timestamps {
                let mut exact = fixed(usual);
                exact.repeated_hours = Some(RepeatedHours::default());
                self.read(extract, &mut exact, &mut Discarded)?;
                named.repeated_hours = exact.repeated_hours;
            }
            return self.read(extract, &mut named, out);
        }

        // With no name for the zone, a result is right if the offset makes no difference to it.
        let mut in_other_season = Fingerprints {
            rows: HashSet::new(),
            out: &mut Discarded,
        };
        let mut in_season = Fingerprints {
            rows: HashSet::new(),
            out,
        };
        let other_digest = self.read(extract, &mut fixed(other_offset), &mut in_other_season)?;
        let digest = self.read(extract, &mut fixed(usual), &mut in_season)?;

        // A bound that has moved by an hour adds or takes rows, and changes none.
        let has_moving_bound = has_instant(extract) || reads_the_clock(extract.sql);
        let differ_only_in_extent = in_season.rows.is_subset(&in_other_season.rows)
            || in_season.rows.is_superset(&in_other_season.rows);
        if digest == other_digest || (has_moving_bound && differ_only_in_extent) {
            return Ok(digest);
        }
        Err(Error::usage(format!(
            "the query works out times by the session's zone, and the server does not know {}, so \
             they would be off in one season; load its zones by mysql_tzinfo_to_sql, or select the \
             TIMESTAMP itself",
            zone.iana_name().unwrap_or("the source's zone")
        )))
    }

    /// A query finds its tables by today's names, and reads their rows in the snapshot. So a table that
    /// was filled and swapped in since then looks as it did before it was filled.
    fn check_nothing_was_swapped(&mut self, extract: &Extract, rows: &Digest) -> Result<()> {
        let swaps: Vec<(String, String)> = self.within(None, async |connection| {
            connection.query(SWAPS_SO_FAR).await.map_err(failure)
        })?;
        if swaps == self.swaps_before {
            return Ok(());
        }

        let mut present = MySql::begin_with(self.settings.clone(), self.lock_timeout)?;
        if present.read_in_zone(extract, &mut Discarded)? == *rows {
            return Ok(());
        }
        Err(Error::unavailable(
            "a table was renamed, exchanged or altered on the server after this run's snapshot began, \
             and the query may have seen an old state of it; run it again, or this source by itself",
        ))
    }
}

impl Server for MySql {
    fn query(&mut self, extract: &Extract, out: &mut dyn Answer) -> Result<()> {
        self.check_zone(extract)?;

        let is_fresh = std::mem::take(&mut self.is_fresh);
        let rows = self.read_in_zone(extract, out)?;
        if is_fresh {
            return Ok(());
        }
        self.check_nothing_was_swapped(extract, &rows)
    }

    fn catalog(&self) -> CatalogQueries {
        CatalogQueries {
            columns: include_str!("../../../../sql/catalogs/mysql_columns.sql"),
            keys: include_str!("../../../../sql/catalogs/mysql_keys.sql"),
        }
    }
}

impl Drop for MySql {
    fn drop(&mut self) {
        // The snapshot has only read, so a goodbye that fails loses nothing.
        if let Some(connection) = self.connection.take() {
            let _ = self
                .runtime
                .block_on(async { tokio::time::timeout(GRACE, connection.disconnect()).await });
        }
    }
}

fn has_instant(extract: &Extract) -> bool {
    let mut arguments = extract.arguments.iter();
    arguments.any(|argument| matches!(argument, Argument::Instant(_)))
}
