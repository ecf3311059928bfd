//! The settings that hold for every host, as the driver takes them.

use std::time::Duration;

use nix::unistd::{User, geteuid};
use tokio_postgres::Config;
use tokio_postgres::config::{
    ChannelBinding, LoadBalanceHosts, SslNegotiation, TargetSessionAttrs,
};

use super::conninfo::Conninfo;
use crate::error::{Error, Result};

const CONNECT_TIMEOUT_SECONDS: i64 = 15;

// The system's default of two hours would leave a load hanging on a dead server.
const KEEPALIVES_IDLE: Duration = Duration::from_secs(60);
const KEEPALIVES_INTERVAL: Duration = Duration::from_secs(10);
const KEEPALIVES_COUNT: u32 = 6;

/// Passing over one of these would connect with fewer checks than were asked for.
const UNSUPPORTED_CHECKS: [&str; 3] = ["require_auth", "requirepeer", "sslcrldir"];

const CHANNEL_BINDINGS: [(&str, ChannelBinding); 3] = [
    ("prefer", ChannelBinding::Prefer),
    ("disable", ChannelBinding::Disable),
    ("require", ChannelBinding::Require),
];

const TARGETS: [(&str, TargetSessionAttrs); 5] = [
    ("any", TargetSessionAttrs::Any),
    ("read-write", TargetSessionAttrs::ReadWrite),
    ("primary", TargetSessionAttrs::ReadWrite),
    ("read-only", TargetSessionAttrs::ReadOnly),
    ("standby", TargetSessionAttrs::ReadOnly),
];

const NEGOTIATIONS: [(&str, SslNegotiation); 2] = [
    ("postgres", SslNegotiation::Postgres),
    ("direct", SslNegotiation::Direct),
];

const LOAD_BALANCING: [(&str, LoadBalanceHosts); 1] = [("disable", LoadBalanceHosts::Disable)];

/// The role to log in as: by default, the account's name.
pub fn user(info: &Conninfo) -> Result<String> {
    if let Some(user) = info.get("user") {
        return Ok(user.into());
    }

    match User::from_uid(geteuid()) {
        Ok(Some(account)) => Ok(account.name),
        Ok(None) | Err(_) => Err(Error::usage(
            "this account has no name; give `user` in the connection string",
        )),
    }
}

pub fn for_all_hosts(info: &Conninfo, user: &str, dbname: &str) -> Result<Config> {
    refuse_unsupported(info)?;

    let application_name = info
        .get("application_name")
        .or(info.get("fallback_application_name"))
        .unwrap_or("rawvault");

    let mut config = Config::new();
    config
        .user(user)
        .dbname(dbname)
        .application_name(application_name)
        .channel_binding(info.choice("channel_binding", &CHANNEL_BINDINGS)?)
        .target_session_attrs(info.choice("target_session_attrs", &TARGETS)?)
        .ssl_negotiation(info.choice("sslnegotiation", &NEGOTIATIONS)?)
        .load_balance_hosts(info.choice("load_balance_hosts", &LOAD_BALANCING)?);

    if let Some(options) = info.get("options") {
        config.options(options);
    }

    set_keepalives(&mut config, info)?;
    set_timeouts(&mut config, info)?;
    Ok(config)
}

fn refuse_unsupported(info: &Conninfo) -> Result<()> {
    // There is no GSSAPI encryption, so only the values that can do without it are taken.
    info.choice("gssencmode", &[("prefer", ()), ("disable", ())])?;

    for key in UNSUPPORTED_CHECKS {
        if info.get(key).is_some() {
            return Err(Error::usage(format!(
                "`{key}` is not supported; remove it, and use channel_binding, sslmode or sslcrl"
            )));
        }
    }

    Ok(())
}

fn set_keepalives(config: &mut Config, info: &Conninfo) -> Result<()> {
    let seconds_or = |key: &str, default: Duration| -> Result<Duration> {
        match info.number(key)? {
            None | Some(0) => Ok(default),
            Some(seconds) => Ok(Duration::from_secs(seconds)),
        }
    };

    config
        .keepalives(info.number("keepalives")? != Some(0))
        .keepalives_idle(seconds_or("keepalives_idle", KEEPALIVES_IDLE)?)
        .keepalives_interval(seconds_or("keepalives_interval", KEEPALIVES_INTERVAL)?)
        .keepalives_retries(info.number("keepalives_count")?.unwrap_or(KEEPALIVES_COUNT));

    Ok(())
}

fn set_timeouts(config: &mut Config, info: &Conninfo) -> Result<()> {
    if let Some(milliseconds) = info.number("tcp_user_timeout")? {
        config.tcp_user_timeout(Duration::from_millis(milliseconds));
    }

    // Zero or less means no limit.
    let seconds = info
        .number("connect_timeout")?
        .unwrap_or(CONNECT_TIMEOUT_SECONDS);
    if seconds > 0 {
        config.connect_timeout(Duration::from_secs(seconds.unsigned_abs()));
    }

    Ok(())
}
