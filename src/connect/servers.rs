//! From settings to a connection: each host in turn.

use std::path::{Path, PathBuf};
use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::task::JoinHandle;
use tokio_postgres::config::{SslMode, SslNegotiation};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::conninfo::Conninfo;
use super::host::{Host, Outcome};
use super::passfile::{self, Login};
use super::{config, tls};
use crate::error::{Error, Result, list};

const DEFAULT_PORT: &str = "5432";

/// Where Linux distributions have the server's socket, and where PostgreSQL itself puts it.
const PACKAGED_SOCKET_FOLDER: &str = "/var/run/postgresql";
const UPSTREAM_SOCKET_FOLDER: &str = "/tmp";

/// Lets a host's own time-out strike first, which may have a failure to report.
const GRACE: Duration = Duration::from_millis(100);

pub struct Servers {
    hosts: Vec<Host>,
    pub tls: MakeRustlsConnect,
    /// Where it connects to, with no password.
    description: String,
    /// A password file that others can read.
    ignored_passfile: Option<PathBuf>,
}

/// One entry from each of the lists `host`, `hostaddr` and `port`.
struct Endpoint<'a> {
    host: &'a str,
    address: Option<&'a str>,
    port: &'a str,
}

impl Servers {
    pub fn new(info: &Conninfo) -> Result<Servers> {
        let mode = tls::Mode::of(info)?;
        let user = &config::user(info)?;
        let dbname = info.get("dbname").unwrap_or(user);

        let common = config::for_all_hosts(info, user, dbname)?;
        if common.get_ssl_negotiation() == SslNegotiation::Direct && mode < tls::Mode::Require {
            return Err(Error::usage(
                "sslnegotiation=direct could fall back to no TLS; add sslmode=require, or stricter",
            ));
        }

        let passfile = info.file("passfile", ".pgpass");
        let mut hosts = Vec::new();
        for endpoint in endpoints(info)? {
            let mut config = common.clone();

            if let Some(given) = info.get("password") {
                config.password(given);
            } else if let Some(found) = passfile::password(&passfile, &endpoint.login(dbname, user))
            {
                config.password(found);
            }

            hosts.push(endpoint.host(config, mode)?);
        }

        let places = list(hosts.iter().map(Host::place));
        Ok(Servers {
            hosts,
            tls: tls::connector(info, mode)?,
            description: format!("database `{dbname}` at {places} as `{user}`"),
            ignored_passfile: passfile::is_exposed(&passfile).then_some(passfile),
        })
    }

    /// The first connection that works, with the task that drives it; or the most telling failure.
    pub async fn connect(&self) -> Result<(Client, JoinHandle<()>), tokio_postgres::Error> {
        let mut outcome = Outcome::NoAnswer;

        for host in &self.hosts {
            outcome = outcome.followed_by(host.connect(&self.tls).await);
            if outcome.ends_search() {
                break;
            }
        }

        match outcome {
            Outcome::Connected(client, task) => Ok((client, task)),
            Outcome::Failed(error) => Err(error),
            // The pool wants one of the driver's errors, which only the driver can make. So this
            // waits until `within_timeouts` ends it.
            Outcome::NoAnswer => std::future::pending().await,
        }
    }

    /// Waits for a connection for as long as all addresses of all hosts may take.
    pub async fn within_timeouts<T>(&self, connecting: impl Future<Output = T>) -> Option<T> {
        let start = Instant::now();
        let mut connecting = pin!(connecting);

        // The limit grows when a name turns out to have several addresses.
        while let Some(left) = self.total_timeout().checked_sub(start.elapsed()) {
            if let Ok(connected) = tokio::time::timeout(left, &mut connecting).await {
                return Some(connected);
            }
        }

        None
    }

    /// The message for a failure to connect.
    pub fn cannot_connect(&self, why: &str) -> String {
        let mut message = format!("cannot connect to {}: {why}", self.description);

        if let Some(passfile) = &self.ignored_passfile {
            message += &format!(
                " ({} was not used, because others can read it; chmod 600 it)",
                passfile.display()
            );
        }

        message
    }

    fn total_timeout(&self) -> Duration {
        let timeouts = self.hosts.iter().map(Host::total_timeout);

        timeouts.fold(GRACE, Duration::saturating_add)
    }
}

impl<'a> Endpoint<'a> {
    fn login(&self, dbname: &'a str, user: &'a str) -> Login<'a> {
        // A password file calls the default socket `localhost`.
        let is_default = self.host == default_socket_folder();

        Login {
            host: if is_default { "localhost" } else { self.host },
            port: self.port,
            dbname,
            user,
        }
    }

    fn host(&self, mut config: Config, mode: tls::Mode) -> Result<Host> {
        let Ok(port) = self.port.parse() else {
            return Err(Error::usage(
                "the connection string's port is no number up to 65535",
            ));
        };
        let Ok(address) = self.address.map(str::parse).transpose() else {
            return Err(Error::usage(
                "`hostaddr` takes an IP address; for a name, use `host`",
            ));
        };

        let is_socket = self.host.starts_with('/');
        let modes = if is_socket {
            &[SslMode::Disable]
        } else {
            mode.attempts()
        };

        config.host(self.host);
        Ok(Host::new(self.host.into(), address, port, modes, config))
    }
}

fn endpoints(info: &Conninfo) -> Result<Vec<Endpoint<'_>>> {
    let hosts = entries(info, "host");
    let addresses = entries(info, "hostaddr");
    let mut ports = entries(info, "port");

    let count = hosts.len().max(addresses.len()).max(1);
    match ports[..] {
        [] => {}
        [port] => ports = vec![port; count],
        _ if ports.len() == count => {}
        _ => {
            let message = "the connection string needs one port, or one for each host";
            return Err(Error::usage(message));
        }
    }

    let mut endpoints = Vec::new();
    for position in 0..count {
        let host = hosts.get(position).copied().flatten();
        let address = addresses.get(position).copied().flatten();
        let port = ports.get(position).copied().flatten();

        endpoints.push(Endpoint {
            host: host.or(address).unwrap_or(default_socket_folder()),
            address,
            port: port.unwrap_or(DEFAULT_PORT),
        });
    }

    Ok(endpoints)
}

/// The entries of a comma-separated setting. An empty one asks for the default.
fn entries<'a>(info: &'a Conninfo, key: &str) -> Vec<Option<&'a str>> {
    let Some(all) = info.get(key) else {
        return Vec::new();
    };

    let entries = all.split(',').map(str::trim);
    entries
        .map(|entry| (!entry.is_empty()).then_some(entry))
        .collect()
}

fn default_socket_folder() -> &'static str {
    if Path::new(PACKAGED_SOCKET_FOLDER).is_dir() {
        PACKAGED_SOCKET_FOLDER
    } else {
        UPSTREAM_SOCKET_FOLDER
    }
}
