//! Connection strings as libpq reads them: a URL or key-value pairs, then a service file, then `PG*` variables.
//!
//! A mistyped string can put a password anywhere, so no message here repeats any part of one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crate::error::{Error, Result, list};

/// libpq's keys that rawvault knows, each with its variable.
const KEYS: [(&str, &str); 34] = [
    ("host", "PGHOST"),
    ("hostaddr", "PGHOSTADDR"),
    ("port", "PGPORT"),
    ("dbname", "PGDATABASE"),
    ("user", "PGUSER"),
    ("password", "PGPASSWORD"),
    ("passfile", "PGPASSFILE"),
    ("service", "PGSERVICE"),
    ("options", "PGOPTIONS"),
    ("application_name", "PGAPPNAME"),
    ("fallback_application_name", ""),
    ("client_encoding", ""),
    ("connect_timeout", "PGCONNECT_TIMEOUT"),
    ("sslmode", "PGSSLMODE"),
    ("sslrootcert", "PGSSLROOTCERT"),
    ("sslcert", "PGSSLCERT"),
    ("sslkey", "PGSSLKEY"),
    ("sslcrl", "PGSSLCRL"),
    ("sslcrldir", "PGSSLCRLDIR"),
    ("sslcertmode", "PGSSLCERTMODE"),
    ("requirepeer", "PGREQUIREPEER"),
    ("sslsni", "PGSSLSNI"),
    ("sslnegotiation", "PGSSLNEGOTIATION"),
    ("ssl_min_protocol_version", "PGSSLMINPROTOCOLVERSION"),
    ("gssencmode", "PGGSSENCMODE"),
    ("require_auth", "PGREQUIREAUTH"),
    ("channel_binding", "PGCHANNELBINDING"),
    ("target_session_attrs", "PGTARGETSESSIONATTRS"),
    ("keepalives", ""),
    ("keepalives_idle", ""),
    ("keepalives_interval", ""),
    ("keepalives_count", ""),
    ("tcp_user_timeout", ""),
    ("load_balance_hosts", "PGLOADBALANCEHOSTS"),
];

/// The settings of a connection. It has no `Debug` or `Display`, because it may hold a password.
#[derive(Default)]
pub struct Conninfo(BTreeMap<&'static str, String>);

fn malformed(why: &str) -> Error {
    Error::usage(format!("the connection string {why}"))
}

impl Conninfo {
    /// Whether `PG*` variables say which database to use.
    pub fn is_in_environment() -> bool {
        let names = ["PGHOST", "PGHOSTADDR", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"];
        names.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
    }

    pub fn parse(text: &str) -> Result<Conninfo> {
        let mut info = Conninfo::default();
        let text = text.trim();
        match text.strip_prefix("postgresql://").or_else(|| text.strip_prefix("postgres://")) {
            Some(rest) => info.read_url(rest)?,
            None if text.contains('=') || text.is_empty() => info.read_pairs(text)?,
            None if text.contains([':', '@']) => return Err(malformed("is no URL; start it with postgresql://")),
            None => info.set("dbname", text.into())?,
        }
        if let Some(service) = info.get("service").map(String::from).or_else(|| std::env::var("PGSERVICE").ok()) {
            info.read_service(&service)?;
        }
        for (key, variable) in KEYS.into_iter().filter(|(_, variable)| !variable.is_empty()) {
            if let Ok(value) = std::env::var(variable) {
                info.0.entry(key).or_insert(value);
            }
        }
        if std::env::var("PGREQUIRESSL").is_ok_and(|value| value.starts_with('1')) {
            info.0.entry("sslmode").or_insert("require".into());
        }
        Ok(info)
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn number<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>> {
        let number = |text: &str| text.trim().parse().map_err(|_| malformed(&format!("needs a number for `{key}`")));
        self.get(key).map(number).transpose()
    }

    /// The meaning of a key's value. The first choice is the default.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let found = choices.iter().find(|(name, _)| self.get(key).is_none_or(|value| value == *name));
        let names = || list(choices.iter().map(|(name, _)| name));
        found.map(|(_, meaning)| *meaning).ok_or_else(|| malformed(&format!("takes for `{key}` one of: {}", names())))
    }

    /// The file that a key names, or libpq's default for it in the home folder.
    pub fn file(&self, key: &str, default: &str) -> PathBuf {
        self.get(key).map_or_else(|| dirs::home_dir().unwrap_or_default().join(default), PathBuf::from)
    }

    fn set(&mut self, key: &str, value: String) -> Result<()> {
        let (key, value) = if key == "ssl" && value == "true" { ("sslmode", "require".into()) } else { (key, value) };
        let unknown = || malformed(&format!("has a key that is not one of: {}", list(KEYS.map(|(key, _)| key))));
        self.0.insert(KEYS.iter().find(|(known, _)| *known == key).ok_or_else(unknown)?.0, value);
        Ok(())
    }

    fn read_url(&mut self, url: &str) -> Result<()> {
        let garbled = || malformed("is no valid URL; in a password, write @ as %40, / as %2F, ? as %3F and % as %25");
        let decode = |text: &str| {
            let escapes =
                text.split('%').skip(1).all(|rest| rest.get(..2).is_some_and(|code| hex::decode(code).is_ok()));
            let decoded = percent_encoding::percent_decode_str(text).decode_utf8().ok().filter(|_| escapes);
            decoded.map(String::from).ok_or_else(garbled)
        };
        let (login, rest) = match url.split('/').next().and_then(|authority| authority.find('@')) {
            Some(at) if !url[..at].contains('=') || !url[..at].contains('?') => (&url[..at], &url[at + 1..]),
            _ => ("", url),
        };
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        if rest.contains('@') {
            return Err(garbled());
        }
        let (servers, dbname) = rest.split_once('/').unwrap_or((rest, ""));
        let (user, password) = login.split_once(':').unwrap_or((login, ""));
        let split = |server| match str::strip_prefix(server, '[').and_then(|ipv6| ipv6.split_once(']')) {
            Some((host, port)) => (host, port.trim_start_matches(':')),
            None => server.split_once(':').unwrap_or((server, "")),
        };
        let (hosts, ports): (Vec<_>, Vec<_>) = servers.split(',').map(split).unzip();
        let (hosts, ports) = (hosts.join(","), ports.join(","));
        for (key, value) in
            [("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", dbname)]
        {
            if !value.is_empty() {
                self.set(key, decode(value)?)?;
            }
        }
        query.split('&').filter(|pair| !pair.is_empty()).try_for_each(|pair| {
            let (key, value) = pair.split_once('=').ok_or_else(garbled)?;
            self.set(&decode(key)?, decode(value)?)
        })
    }

    fn read_pairs(&mut self, mut text: &str) -> Result<()> {
        let garbled =
            || malformed("is neither a postgresql:// URL nor key=value pairs; put a value with spaces in ' '");
        while !text.is_empty() {
            let (key, rest) =
                text.split_once('=').filter(|(key, _)| !key.trim().contains([' ', ':'])).ok_or_else(garbled)?;
            let quoted = rest.trim_start().strip_prefix('\'');
            let (mut chars, mut value) = (quoted.unwrap_or(rest.trim_start()).chars(), String::new());
            loop {
                match chars.next() {
                    None if quoted.is_some() => return Err(garbled()),
                    Some('\\') => value.extend(chars.next()),
                    Some(c) if if quoted.is_some() { c != '\'' } else { !c.is_ascii_whitespace() } => value.push(c),
                    _ => break,
                }
            }
            self.set(key.trim(), value)?;
            text = chars.as_str().trim_start();
        }
        Ok(())
    }

    fn read_service(&mut self, service: &str) -> Result<()> {
        let own = std::env::var_os("PGSERVICEFILE").map_or_else(|| self.file("", ".pg_service.conf"), PathBuf::from);
        let system = std::env::var_os("PGSYSCONFDIR").map_or("/etc/postgresql-common".into(), PathBuf::from);
        for text in [own, system.join("pg_service.conf")].iter().filter_map(|path| std::fs::read_to_string(path).ok()) {
            let mut lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
            if lines.any(|line| line == format!("[{service}]")) {
                let given = std::mem::take(&mut self.0);
                for (key, value) in
                    lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='))
                {
                    self.set(key, value.into())?;
                }
                self.0.extend(given);
                return Ok(());
            }
        }
        Err(malformed("or PGSERVICE names a service that no pg_service.conf defines"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_the_same_settings() {
        let url = "postgresql://a%20b:p%40ss'@[::1]:5433,db2/sales?sslmode=verify-full";
        let pairs = r"user='a b' password = p@ss\' host=::1,db2 port=5433, dbname=sales sslmode=verify-full";
        for info in [url, pairs].map(|text| Conninfo::parse(text).unwrap()) {
            let settings = ["user", "password", "host", "port", "dbname", "sslmode"].map(|key| info.get(key).unwrap());
            assert_eq!(settings, ["a b", "p@ss'", "::1,db2", "5433,", "sales", "verify-full"]);
        }
    }

    #[test]
    fn a_garbled_string_is_refused_without_its_password() {
        for text in [
            "postgres://u:se/cret@host/db",
            "postgres://u:se@cret@host/db",
            "postgres://u:se%cret@host/db",
            "mysql://u:secret@host/db",
            "mysql://u:secret@host/db?a=b",
            "password=se cret host=h",
            "password=se cret=x",
            "password='secret",
        ] {
            let error = Conninfo::parse(text).err().expect(text).to_string();
            assert!(!error.contains("cret"), "{error}");
        }
    }
}
