//! From settings to a connection: each host in turn.

use std::path::Path;
use std::pin::pin;
use std::time::{Duration, Instant};

use tokio_postgres::config::{ChannelBinding, LoadBalanceHosts, SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::host::{Host, Outcome};
use super::{Conninfo, passfile, tls};
use crate::error::{Error, Result, list};

const CONNECT_TIMEOUT: i64 = 15;
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub struct Servers {
    hosts: Vec<Host>,
    pub tls: MakeRustlsConnect,
    /// Where it connects to, with no password.
    pub description: String,
    pub hint: String,
}

impl Servers {
    pub fn new(info: &Conninfo) -> Result<Servers> {
        let mode = tls::Mode::of(info)?;
        let common = common(info)?;
        if common.get_ssl_negotiation() == SslNegotiation::Direct && mode < tls::Mode::Require {
            return Err(Error::usage(
                "sslnegotiation=direct could fall back to no TLS; add sslmode=require, or stricter",
            ));
        }
        let (user, dbname) = (common.get_user().unwrap_or_default(), common.get_dbname().unwrap_or_default());
        let each = |key| info.get(key).map_or(vec![], |all| all.split(',').map(str::trim).collect());
        let (hosts, addresses, ports) = (each("host"), each("hostaddr"), each("port"));
        let count = hosts.len().max(addresses.len()).max(1);
        if ![0, 1, count].contains(&ports.len()) {
            return Err(Error::usage("the connection string needs one port, or one for each host"));
        }
        let passfile = info.file("passfile", ".pgpass");
        let default = if Path::new(SOCKET_FOLDER).is_dir() { SOCKET_FOLDER } else { "/tmp" };

        let mut servers = Vec::new();
        for n in 0..count {
            let nth = |all: &[&str], n: usize| all.get(n).filter(|text| !text.is_empty()).map(|text| text.to_string());
            let address = nth(&addresses, n);
            let host = nth(&hosts, n).or(address.clone()).unwrap_or(default.into());
            let port = nth(&ports, if ports.len() == 1 { 0 } else { n }).unwrap_or("5432".into());

            let mut config = common.clone();
            config.host(&host);
            let on_file = || {
                passfile::password(&passfile, [if host == default { "localhost" } else { &host }, &port, dbname, user])
            };
            if let Some(password) = info.get("password").map(String::from).or_else(on_file) {
                config.password(password);
            }

            let port =
                port.parse().map_err(|_| Error::usage("the connection string's port is no number up to 65535"))?;
            let address = address
                .map(|address| address.parse())
                .transpose()
                .map_err(|_| Error::usage("`hostaddr` takes an IP address; for a name, use `host`"))?;
            let modes = if host.starts_with('/') { &[SslMode::Disable] } else { mode.attempts() };
            servers.push(Host::new(host, address, port, modes, config));
        }

        let places = list(servers.iter().map(Host::place));
        let exposed = format!(" ({} was not used, because others can read it; chmod 600 it)", passfile.display());
        Ok(Servers {
            hosts: servers,
            tls: tls::connector(info, mode)?,
            description: format!("database `{dbname}` at {places} as `{user}`"),
            hint: if passfile::is_exposed(&passfile) { exposed } else { String::new() },
        })
    }

    /// The first connection that works, with the task that drives it; or the most telling failure.
    pub async fn connect(&self) -> Result<(Client, tokio::task::JoinHandle<()>), tokio_postgres::Error> {
        let mut outcome = Outcome::NoAnswer;
        for host in &self.hosts {
            outcome = outcome.then(host.connect(&self.tls).await);
            if outcome.ends_search() {
                break;
            }
        }

        match outcome {
            Outcome::Connected(client, task) => Ok((client, task)),
            Outcome::Failed(error) => Err(error),
            // Only the driver can make its errors; `patiently` ends this.
            Outcome::NoAnswer => std::future::pending().await,
        }
    }

    /// Waits for a connection for as long as all addresses of all hosts may take.
    pub async fn patiently<T>(&self, connecting: impl Future<Output = T>) -> Option<T> {
        let start = Instant::now();
        let mut connecting = pin!(connecting);

        // The limit grows when a name turns out to have several addresses.
        while let Some(left) = self.patience().checked_sub(start.elapsed()) {
            if let Ok(connected) = tokio::time::timeout(left, &mut connecting).await {
                return Some(connected);
            }
        }
        None
    }

    fn patience(&self) -> Duration {
        self.hosts.iter().map(Host::patience).fold(Duration::from_millis(100), Duration::saturating_add)
    }
}

/// What holds for every host.
fn common(info: &Conninfo) -> Result<Config> {
    let login = || nix::unistd::User::from_uid(nix::unistd::geteuid()).ok().flatten().map(|user| user.name);
    let user = info.get("user").map(String::from).or_else(login);
    let user = user.ok_or_else(|| Error::usage("this account has no name; give `user` in the connection string"))?;
    let seconds = |key| Ok::<_, Error>(info.number(key)?.filter(|&seconds| seconds > 0).map(Duration::from_secs));
    info.choice("gssencmode", &[("prefer", ()), ("disable", ())])?;
    // Passing over one of these would connect with fewer checks than were asked for.
    if let Some(key) = ["require_auth", "requirepeer", "sslcrldir"].into_iter().find(|key| info.get(key).is_some()) {
        return Err(Error::usage(format!(
            "`{key}` is not supported; remove it, and use channel_binding, sslmode or sslcrl"
        )));
    }
    let bindings = [
        ("prefer", ChannelBinding::Prefer),
        ("disable", ChannelBinding::Disable),
        ("require", ChannelBinding::Require),
    ];
    let (any, writable, read_only) =
        (TargetSessionAttrs::Any, TargetSessionAttrs::ReadWrite, TargetSessionAttrs::ReadOnly);
    let targets = [
        ("any", any),
        ("read-write", writable),
        ("primary", writable),
        ("read-only", read_only),
        ("standby", read_only),
    ];
    let mut config = Config::new();
    config
        .dbname(info.get("dbname").unwrap_or(&user))
        .user(user)
        .application_name(info.get("application_name").or(info.get("fallback_application_name")).unwrap_or("rawvault"))
        .channel_binding(info.choice("channel_binding", &bindings)?)
        .target_session_attrs(info.choice("target_session_attrs", &targets)?)
        .ssl_negotiation(
            info.choice(
                "sslnegotiation",
                &[("postgres", SslNegotiation::Postgres), ("direct", SslNegotiation::Direct)],
            )?,
        )
        .load_balance_hosts(info.choice("load_balance_hosts", &[("disable", LoadBalanceHosts::Disable)])?)
        .keepalives(info.number("keepalives")? != Some(0))
        // The system's two hours would leave a load hanging on a dead server.
        .keepalives_idle(seconds("keepalives_idle")?.unwrap_or(Duration::from_secs(60)))
        .keepalives_interval(seconds("keepalives_interval")?.unwrap_or(Duration::from_secs(10)))
        .keepalives_retries(info.number("keepalives_count")?.unwrap_or(6));
    if let Some(options) = info.get("options") {
        config.options(options);
    }
    if let Some(milliseconds) = info.number("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds));
    }
    if let Ok(seconds @ 1..) = u64::try_from(info.number("connect_timeout")?.unwrap_or(CONNECT_TIMEOUT)) {
        config.connect_timeout(Duration::from_secs(seconds));
    }
    Ok(config)
}
