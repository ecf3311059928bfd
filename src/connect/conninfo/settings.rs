//! A connection's settings, gathered from all places.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;

use super::keys::{Settings, malformed};
use super::{pairs, service, url};
use crate::error::{Result, list};

const SCHEMES: [&str; 2] = ["postgresql://", "postgres://"];

const VARIABLES_THAT_NAME_A_DATABASE: [&str; 6] = [
    "PGHOST",
    "PGHOSTADDR",
    "PGPORT",
    "PGDATABASE",
    "PGUSER",
    "PGSERVICE",
];

/// It has no `Debug` or `Display`, because it may hold a password.
pub struct Conninfo(Settings);

impl Conninfo {
    /// Whether `PG*` variables say which database to use.
    pub fn is_in_environment() -> bool {
        let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());

        VARIABLES_THAT_NAME_A_DATABASE.into_iter().any(is_set)
    }

    pub fn parse(text: &str) -> Result<Conninfo> {
        let mut settings = parse_string(text.trim())?;

        let service = settings.get("service").map(String::from);
        if let Some(service) = service.or_else(|| env::var("PGSERVICE").ok()) {
            settings.add_defaults(service::read(&service)?);
        }
        settings.add_defaults(Settings::from_environment());

        Ok(Conninfo(settings))
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key)
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Result<Option<T>> {
        let Some(text) = self.get(key) else {
            return Ok(None);
        };

        match text.trim().parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => Err(malformed(&format!("needs a number for `{key}`"))),
        }
    }

    /// The meaning of a key's value. The first choice is the default.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<T> {
        let chosen = match self.get(key) {
            Some(value) => choices.iter().find(|(name, _)| *name == value),
            None => choices.first(),
        };

        let Some((_, meaning)) = chosen else {
            let names = list(choices.iter().map(|(name, _)| name));
            return Err(malformed(&format!("takes for `{key}` one of: {names}")));
        };
        Ok(*meaning)
    }

    /// The file that a key names, or libpq's default for it in the home folder.
    pub fn file(&self, key: &str, default: &str) -> PathBuf {
        match self.get(key) {
            Some(path) => path.into(),
            None => service::in_home_folder(default),
        }
    }
}

fn parse_string(text: &str) -> Result<Settings> {
    if let Some(rest) = SCHEMES.iter().find_map(|scheme| text.strip_prefix(scheme)) {
        return url::parse(rest);
    }
    if text.contains('=') || text.is_empty() {
        return pairs::parse(text);
    }
    if text.contains([':', '@']) {
        return Err(malformed("is no URL; start it with postgresql://"));
    }

    // As for psql, a bare word names a database.
    let mut settings = Settings::default();
    settings.set("dbname", text.into())?;
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_forms_give_the_same_settings() {
        let url = "postgresql://a%20b:p%40ss'@[::1]:5433,db2/sales?sslmode=verify-full";
        let pairs = "user='a b' password = p@ss\\' host=::1,db2 port=5433, dbname=sales \
                     sslmode=verify-full";

        for info in [url, pairs].map(|text| Conninfo::parse(text).unwrap()) {
            let settings = ["user", "password", "host", "port", "dbname", "sslmode"]
                .map(|key| info.get(key).unwrap());

            assert_eq!(
                settings,
                ["a b", "p@ss'", "::1,db2", "5433,", "sales", "verify-full"]
            );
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
