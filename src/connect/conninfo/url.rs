//! The form `postgresql://user:password@host:port,host:port/dbname?key=value&key=value`.

use super::keys::{Settings, malformed};
use crate::error::{Error, Result};

/// `url` is what follows the scheme.
pub fn parse(url: &str) -> Result<Settings> {
    let (login, rest) = split_off_login(url);
    let (user, password) = split_at(login, ':');

    // A second @ is most likely a part of the password.
    let (rest, query) = split_at(rest, '?');
    if rest.contains('@') {
        return Err(garbled());
    }

    let (servers, dbname) = split_at(rest, '/');
    let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(host_and_port).unzip();

    let mut settings = Settings::default();
    let parts = [
        ("user", user),
        ("password", password),
        ("host", &hosts.join(",")),
        ("port", &ports.join(",")),
        ("dbname", dbname),
    ];
    for (key, value) in parts {
        if !value.is_empty() {
            settings.set(key, decode(value)?)?;
        }
    }

    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        let (key, value) = pair.split_once('=').ok_or_else(garbled)?;
        settings.set(&decode(key)?, decode(value)?)?;
    }

    Ok(settings)
}

/// What stands before the @, if there is a login, and the rest.
fn split_off_login(url: &str) -> (&str, &str) {
    let Some((login, rest)) = url.split_once('@') else {
        return ("", url);
    };

    // An @ may also stand in a setting, as in `host?user=ann@example.com`.
    let is_in_query = login.contains('?') && login.contains('=');
    if login.contains('/') || is_in_query {
        return ("", url);
    }

    (login, rest)
}

/// An IPv6 address stands in brackets.
fn host_and_port(server: &str) -> (&str, &str) {
    if let Some(bracketed) = server.strip_prefix('[')
        && let Some((address, port)) = bracketed.split_once(']')
    {
        return (address, port.trim_start_matches(':'));
    }

    split_at(server, ':')
}

/// Without the separator, the second part is empty.
fn split_at(text: &str, separator: char) -> (&str, &str) {
    text.split_once(separator).unwrap_or((text, ""))
}

fn decode(text: &str) -> Result<String> {
    // The decoder would let a % with no code after it pass.
    for after_percent in text.split('%').skip(1) {
        let code = after_percent.get(..2).ok_or_else(garbled)?;
        if hex::decode(code).is_err() {
            return Err(garbled());
        }
    }

    let decoded = percent_encoding::percent_decode_str(text).decode_utf8();
    decoded.map(String::from).map_err(|_| garbled())
}

fn garbled() -> Error {
    malformed("is no valid URL; in a password, write @ as %40, / as %2F, ? as %3F and % as %25")
}
