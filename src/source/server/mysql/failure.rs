//! What MySQL's errors and warnings mean for a load.

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, Error as MySqlError};

use crate::error::{Error, Result};

/// What trying again may mend: too many connections, a shutdown, a lock's time-out, a deadlock, a killed
/// query, a table that was altered after the snapshot began, and a killed connection.
/// <https://dev.mysql.com/doc/mysql-errors/8.0/en/server-error-reference.html>
const PASSING_ERRORS: [u16; 7] = [1040, 1053, 1205, 1213, 1317, 1412, 1927];

/// The warnings that a result is not whole: `group_concat` was cut, a value was larger than a packet
/// and became NULL, and MariaDB's recursion or `limit rows examined` has ended the query early.
const CUT_RESULT_WARNINGS: [u16; 3] = [1260, 1301, 1931];

/// Fails if the server has only warned that the result of the last query was cut.
pub async fn check_warnings(connection: &mut Conn) -> Result<()> {
    let warning_count = connection.get_warnings();
    if warning_count == 0 {
        return Ok(());
    }

    let warnings: Vec<(String, u16, String)> =
        connection.query("show warnings").await.map_err(failure)?;
    let mut cuts = warnings
        .iter()
        .filter(|(_, code, _)| CUT_RESULT_WARNINGS.contains(code));
    if let Some((_, _, message)) = cuts.next() {
        return Err(Error::usage(format!(
            "MySQL has cut the result: {message}; raise that limit on the server, or change the query"
        )));
    }

    let are_all_listed = warnings.len() >= warning_count.into() && warning_count < u16::MAX;
    if are_all_listed {
        return Ok(());
    }
    let first = warnings.first().map_or("", |(_, _, message)| message);
    Err(Error::usage(format!(
        "the query gives more warnings than MySQL lists, and one may say that the result was cut; \
         raise the server's max_error_count, or change the query so that they go away: {first}"
    )))
}

pub fn failure(error: MySqlError) -> Error {
    match &error {
        MySqlError::Server(refusal) if !PASSING_ERRORS.contains(&refusal.code) => {
            Error::usage(format!(
                "MySQL says: {}; correct the query, the login or the grants",
                refusal.message
            ))
        }
        MySqlError::Driver(DriverError::StmtParamsMismatch { required, supplied }) => {
            Error::usage(format!(
                "the query has {required} times `?`, and `parameters` lists {supplied}; MySQL \
                 takes a `?` for each"
            ))
        }
        MySqlError::Driver(DriverError::NoClientSslFlagFromServer) => {
            Error::usage("the MySQL server has no TLS; set it up, or change `ssl-mode`")
        }
        MySqlError::Driver(
            DriverError::UnknownAuthPlugin { .. }
            | DriverError::MysqlOldPasswordDisabled
            | DriverError::CleartextPluginDisabled,
        ) => Error::usage(format!(
            "this login's method is not supported ({error}); give it caching_sha2_password, \
             mysql_native_password, ed25519 or parsec"
        )),
        _ if error.to_string().contains("certificate") => {
            Error::usage(format!("{error}; check `ssl-ca` and the host's name"))
        }
        _ => Error::unavailable(format!(
            "the connection to MySQL has failed: {error}; try again"
        )),
    }
    .caused_by(error)
}
