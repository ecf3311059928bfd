//! From settings to a connection: each host in turn, each way that `sslmode` allows.

use std::path::Path;
use std::time::Duration;

use tokio_postgres::config::{ChannelBinding, LoadBalanceHosts, SslMode, SslNegotiation, TargetSessionAttrs};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Conninfo, passfile, tls};
use crate::error::{Error, Result, list};

const CONNECT_TIMEOUT: i64 = 15;
const SOCKET_FOLDER: &str = "/var/run/postgresql";

pub struct Servers {
    attempts: Vec<Vec<Config>>,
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
        let (mut attempts, mut places) = (Vec::new(), Vec::new());
        for n in 0..count {
            let nth = |all: &[&str], n: usize| all.get(n).filter(|text| !text.is_empty()).map(|text| text.to_string());
            let (mut config, address) = (common.clone(), nth(&addresses, n));
            let host = nth(&hosts, n).or(address.clone()).unwrap_or(default.into());
            let port = nth(&ports, if ports.len() == 1 { 0 } else { n }).unwrap_or("5432".into());
            config
                .host(&host)
                .port(port.parse().map_err(|_| Error::usage("the connection string's port is no number up to 65535"))?);
            if let Some(address) = address {
                config.hostaddr(
                    address
                        .parse()
                        .map_err(|_| Error::usage("`hostaddr` takes an IP address; for a name, use `host`"))?,
                );
            }
            let on_file = || {
                passfile::password(&passfile, [if host == default { "localhost" } else { &host }, &port, dbname, user])
            };
            if let Some(password) = info.get("password").map(String::from).or_else(on_file) {
                config.password(password);
            }
            let modes = if host.starts_with('/') { &[SslMode::Disable] } else { mode.attempts() };
            attempts.push(modes.iter().map(|&mode| config.clone().ssl_mode(mode).clone()).collect());
            places.push(format!("{host}:{port}"));
        }
        let exposed = format!(" ({} was not used, because others can read it; chmod 600 it)", passfile.display());
        Ok(Servers {
            attempts,
            tls: tls::connector(info, mode)?,
            description: format!("database `{dbname}` at {} as `{user}`", list(places)),
            hint: if passfile::is_exposed(&passfile) { exposed } else { String::new() },
        })
    }

    /// The first connection that works, with the task that drives it; or the most telling failure.
    pub async fn connect(&self) -> Result<(Client, tokio::task::JoinHandle<()>), tokio_postgres::Error> {
        let mut failure: Option<tokio_postgres::Error> = None;
        for host in &self.attempts {
            let mut first = None;
            for config in host {
                // The driver's own time-out ends before the handshake does.
                let limit = config.get_connect_timeout().copied().unwrap_or(Duration::MAX);
                match tokio::time::timeout(limit, config.connect(self.tls.clone())).await {
                    Ok(Ok((client, connection))) => {
                        return Ok((client, tokio::spawn(async { drop(connection.await) })));
                    }
                    Ok(Err(error)) => _ = first.get_or_insert(error),
                    Err(_) => break,
                }
            }
            failure = first.or(failure);
            // As in libpq, a host that turns the login down ends the search.
            if failure.as_ref().and_then(|error| error.code()).is_some_and(|code| code.code().starts_with("28")) {
                break;
            }
        }
        match failure {
            Some(error) => Err(error),
            // Only the driver can make its errors; `patience` ends this.
            None => std::future::pending().await,
        }
    }

    /// How long all hosts together may take.
    pub fn patience(&self) -> Duration {
        let limits = self.attempts.iter().map(|host| host[0].get_connect_timeout().copied().unwrap_or(Duration::MAX));
        limits.fold(Duration::from_millis(100), Duration::saturating_add)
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
