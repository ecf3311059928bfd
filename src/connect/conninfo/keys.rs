//! The keys that a connection string may have.

use std::collections::BTreeMap;
use std::env;

use crate::error::{Error, Result, list};

/// libpq's keys that rawvault knows, each with its environment variable.
const KEYS: [(&str, Option<&str>); 34] = [
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("service", Some("PGSERVICE")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("fallback_application_name", None),
    ("client_encoding", None),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("sslsni", Some("PGSSLSNI")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("keepalives", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("keepalives_count", None),
    ("tcp_user_timeout", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
];

/// Values for some of the keys.
#[derive(Default)]
pub struct Settings(BTreeMap<&'static str, String>);

impl Settings {
    pub fn from_environment() -> Settings {
        let mut settings = BTreeMap::new();

        // This is an old spelling, which PGSSLMODE overrides.
        if env::var("PGREQUIRESSL").is_ok_and(|value| value.starts_with('1')) {
            settings.insert("sslmode", "require".into());
        }

        for (key, variable) in KEYS {
            if let Some(variable) = variable
                && let Ok(value) = env::var(variable)
            {
                settings.insert(key, value);
            }
        }

        Settings(settings)
    }

    /// An empty value counts as none. It still keeps [`Settings::add_defaults`] from giving one.
    pub fn get(&self, key: &str) -> Option<&str> {
        let value = self.0.get(key)?;

        (!value.is_empty()).then_some(value)
    }

    pub fn set(&mut self, key: &str, value: String) -> Result<()> {
        // libpq takes this from JDBC's URLs.
        if key == "ssl" && value == "true" {
            return self.set("sslmode", "require".into());
        }

        let known = KEYS.map(|(known, _)| known);
        let Some(key) = known.into_iter().find(|known| *known == key) else {
            return Err(malformed(&format!(
                "has a key that is not one of: {}",
                list(known)
            )));
        };

        self.0.insert(key, value);
        Ok(())
    }

    pub fn add_defaults(&mut self, defaults: Settings) {
        for (key, value) in defaults.0 {
            self.0.entry(key).or_insert(value);
        }
    }
}

pub fn malformed(why: &str) -> Error {
    Error::usage(format!("the connection string {why}"))
}
