//! MySQL and MariaDB as a source.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::tz::Offset;
use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Error as MySqlError, Opts, OptsBuilder, SslOpts};
use percent_encoding::percent_decode_str;
use tokio::runtime::Runtime;

use super::contract::{CatalogQueries, Extract, Server};
use super::mysql_values::{heading, parameter, session_offset, write_cell, zone_text};
use crate::answer::Answer;
use crate::connect::{install_default_cryptography, runtime};
use crate::error::{Error, Result};
use crate::store::query::{Argument, timed_out};
use crate::value::Row;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const KEEPALIVE: Duration = Duration::from_secs(60);

/// The server ends a query that takes too long. It gets this much more time to say so.
const GRACE: Duration = Duration::from_secs(5);

/// What trying again may mend: too many connections, a shutdown, a lock's time-out, a deadlock, a killed
/// query, a table that was altered after the snapshot began, and a killed connection.
/// <https://dev.mysql.com/doc/mysql-errors/8.0/en/server-error-reference.html>
const PASSING_ERRORS: [u16; 7] = [1040, 1053, 1205, 1213, 1317, 1412, 1927];

/// It is 0 only in UTC. London's clock equals that in winter.
const OFFSET_NOW_OR_IN_HALF_A_YEAR: &str = "select abs(timestampdiff(minute, utc_timestamp(), now())) + abs(timestampdiff(minute, now() \
     + interval 182 day, from_unixtime(unix_timestamp() + 182 * 86400)))";

pub struct MySql {
    runtime: &'static Runtime,
    /// There is none once it has been given up in the middle of a query.
    connection: Option<Conn>,
    /// The server's own clock is not in UTC.
    has_local_zone: bool,
}

impl MySql {
    pub fn begin(url: &str, lock_timeout: Duration) -> Result<MySql> {
        install_default_cryptography();
        let runtime = runtime()?;
        let settings = Settings::parse(url)?;

        let connecting = runtime
            .block_on(async { tokio::time::timeout(CONNECT_TIMEOUT, settings.connect()).await });
        let connection = connecting
            .map_err(|_| Error::unavailable("the MySQL server does not answer; try again"))?;

        let mut server = MySql {
            runtime,
            connection: Some(connection.map_err(failure)?),
            has_local_zone: false,
        };
        let connection = server.connection.as_mut().expect("it has just been made");
        server.has_local_zone = runtime
            .block_on(start_snapshot(connection, lock_timeout))
            .map_err(failure)?;
        Ok(server)
    }

    /// Local times that are taken for UTC would make an incremental query miss hours of rows.
    fn check_zone(&self, extract: &Extract) -> Result<()> {
        let has_instant = extract
            .arguments
            .iter()
            .any(|own| matches!(own, Argument::Instant(_)));
        if !has_instant || !self.has_local_zone || extract.zone.is_some() {
            return Ok(());
        }

        Err(Error::usage(
            "`ldts` or `previous_ldts` may meet a time with no zone, and the server's own zone is \
             not UTC; give the source its `timezone`, or `timezone: UTC` if its times are in UTC",
        ))
    }
}

impl Server for MySql {
    fn query(&mut self, extract: &Extract, out: &mut dyn Answer) -> Result<()> {
        self.check_zone(extract)?;
        let Some(connection) = &mut self.connection else {
            return Err(Error::unavailable(
                "an earlier query has lost the connection; try again",
            ));
        };

        let started = Instant::now();
        let patience = extract
            .timeout
            .map_or(Duration::MAX, |timeout| timeout + GRACE);
        let outcome = self.runtime.block_on(async {
            tokio::time::timeout(patience, read(connection, extract, out)).await
        });
        if outcome.is_err() {
            let _inside_runtime = self.runtime.enter();
            self.connection = None;
        }

        // Some functions end early, and with no error, when the server stops their query.
        match (outcome, extract.timeout) {
            (_, Some(timeout)) if started.elapsed() >= timeout => Err(timed_out(timeout)),
            (outcome, _) => outcome.unwrap_or_else(|_| Err(timed_out(patience))),
        }
    }

    fn catalog(&self) -> CatalogQueries {
        CatalogQueries {
            columns: include_str!("../../../sql/catalogs/mysql_columns.sql"),
            keys: include_str!("../../../sql/catalogs/mysql_keys.sql"),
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

/// Returns whether the server's own clock is not in UTC.
async fn start_snapshot(
    connection: &mut Conn,
    lock_timeout: Duration,
) -> mysql_async::Result<bool> {
    let offset: Option<i64> = connection.query_first(OFFSET_NOW_OR_IN_HALF_A_YEAR).await?;

    // An administrator's limit on rows would cut a snapshot short, with no error.
    let seconds = lock_timeout.as_secs().max(1);
    connection
        .query_drop(format!(
            "set names utf8mb4, sql_select_limit = 18446744073709551615, lock_wait_timeout = \
             {seconds}"
        ))
        .await?;
    connection
        .query_drop("set session transaction isolation level repeatable read")
        .await?;
    connection
        .query_drop("start transaction with consistent snapshot, read only")
        .await?;

    Ok(offset != Some(0))
}

async fn read(connection: &mut Conn, extract: &Extract<'_>, out: &mut dyn Answer) -> Result<()> {
    let offset = session_offset(extract);
    prepare_session(connection, offset, extract.timeout)
        .await
        .map_err(failure)?;

    let parameters: Vec<_> = extract
        .arguments
        .iter()
        .map(|own| parameter(own, offset, extract.zone))
        .collect();
    let mut result = connection
        .exec_iter(extract.sql, parameters)
        .await
        .map_err(failure)?;

    let columns = result.columns_ref().to_vec();
    out.begin(&Vec::from_iter(columns.iter().map(heading)))?;

    let mut row = Row::default();
    while let Some(values) = result.next().await.map_err(failure)? {
        row.reset(columns.len());

        for (cell, column) in columns.iter().enumerate() {
            if let Some(value) = values.as_ref(cell) {
                write_cell(&mut row, cell, column, value, offset)?;
            }
        }
        out.row(&row)?;
    }
    Ok(())
}

async fn prepare_session(
    connection: &mut Conn,
    offset: Offset,
    timeout: Option<Duration>,
) -> mysql_async::Result<()> {
    connection
        .query_drop(format!("set time_zone = '{}'", zone_text(offset)))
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

fn failure(error: MySqlError) -> Error {
    match &error {
        MySqlError::Server(own) if !PASSING_ERRORS.contains(&own.code) => Error::usage(format!(
            "MySQL says: {}; correct the query, the login or the grants",
            own.message
        )),
        MySqlError::Driver(DriverError::StmtParamsMismatch { required, supplied }) => {
            Error::usage(format!(
                "the query has {required} times `?`, and `parameters` lists {supplied}; MySQL \
                 takes a `?` for each"
            ))
        }
        MySqlError::Driver(DriverError::NoClientSslFlagFromServer) => {
            Error::usage("the MySQL server has no TLS; set it up, or change `ssl-mode`")
        }
        _ if error.to_string().contains("certificate") => {
            Error::usage(format!("{error}; check `ssl-ca` and the host's name"))
        }
        _ => Error::unavailable(format!(
            "the connection to MySQL has failed: {error}; try again"
        )),
    }
    .caused_by(error)
}

struct Settings {
    options: OptsBuilder,
    tls: Option<SslOpts>,
    /// A server with no TLS is spoken to without.
    may_fall_back: bool,
}

impl Settings {
    /// The parameters `ssl-mode` and `ssl-ca` mean what they do for MySQL's own client.
    fn parse(url: &str) -> Result<Settings> {
        let (address, parameters) = url.split_once('?').unwrap_or((url, ""));
        let mut mode = None;
        let mut roots = Vec::new();
        let mut others = Vec::new();

        for parameter in parameters.split('&').filter(|own| !own.is_empty()) {
            match parameter.split_once('=') {
                Some(("ssl-mode", value)) => mode = Some(value.to_lowercase()),
                Some(("ssl-ca", path)) => {
                    roots.push(PathBuf::from(&*percent_decode_str(path).decode_utf8_lossy()).into())
                }
                _ => others.push(parameter),
            }
        }

        // The crate's own message may repeat a part of the password.
        let url = format!(
            "{}?{}",
            address.replacen("mariadb://", "mysql://", 1),
            others.join("&")
        );
        let options = Opts::from_url(&url).map_err(|_| {
            Error::usage(
                "the connection is no URL like \
                 mysql://user:${PASSWORD}@host:3306/database?ssl-mode=required",
            )
        })?;

        let mode = mode.unwrap_or_else(|| {
            if roots.is_empty() {
                "preferred"
            } else {
                "verify_ca"
            }
            .into()
        });
        let verifying = SslOpts::default()
            .with_disable_built_in_roots(!roots.is_empty())
            .with_root_certs(roots);
        let trusting = SslOpts::default()
            .with_danger_accept_invalid_certs(true)
            .with_danger_skip_domain_validation(true);
        let tls = match mode.as_str() {
            _ if options.ssl_opts().is_some() => options.ssl_opts().cloned(),
            "preferred" if options.socket().is_some() => None,
            "disabled" => None,
            "preferred" | "required" => Some(trusting),
            "verify_ca" => Some(verifying.with_danger_skip_domain_validation(true)),
            "verify_identity" => Some(verifying),
            _ => {
                return Err(Error::usage(
                    "`ssl-mode` is disabled, preferred, required, verify_ca or verify_identity",
                ));
            }
        };

        Ok(Settings {
            may_fall_back: mode == "preferred" && options.ssl_opts().is_none(),
            options: OptsBuilder::from_opts(options)
                .prefer_socket(false)
                .tcp_keepalive(Some(KEEPALIVE)),
            tls,
        })
    }

    async fn connect(self) -> mysql_async::Result<Conn> {
        match Conn::new(self.options.clone().ssl_opts(self.tls)).await {
            Err(MySqlError::Driver(DriverError::NoClientSslFlagFromServer))
                if self.may_fall_back =>
            {
                Conn::new(self.options).await
            }
            outcome => outcome,
        }
    }
}
