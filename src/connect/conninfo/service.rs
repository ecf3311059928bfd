//! Service files: <https://www.postgresql.org/docs/current/libpq-pgservice.html>.

use std::path::PathBuf;
use std::{env, fs};

use super::keys::{Settings, malformed};
use crate::error::Result;

const SYSTEM_FOLDER: &str = "/etc/postgresql-common";

/// The service's settings, from the first file that defines it.
pub fn read(service: &str) -> Result<Settings> {
    for path in [user_file(), system_file()] {
        if let Ok(text) = fs::read_to_string(path)
            && let Some(settings) = section(&text, service)?
        {
            return Ok(settings);
        }
    }

    Err(malformed(
        "or PGSERVICE names a service that no pg_service.conf defines",
    ))
}

/// For an account with no home folder, it is in the current one.
pub fn in_home_folder(name: &str) -> PathBuf {
    match dirs::home_dir() {
        Some(home) => home.join(name),
        None => name.into(),
    }
}

fn user_file() -> PathBuf {
    match env::var_os("PGSERVICEFILE") {
        Some(path) => path.into(),
        None => in_home_folder(".pg_service.conf"),
    }
}

fn system_file() -> PathBuf {
    let folder = env::var_os("PGSYSCONFDIR").unwrap_or(SYSTEM_FOLDER.into());

    PathBuf::from(folder).join("pg_service.conf")
}

fn section(text: &str, service: &str) -> Result<Option<Settings>> {
    let heading = format!("[{service}]");
    let mut lines = text
        .lines()
        .map(str::trim)
        .filter(|line| !line.starts_with('#'));

    if !lines.any(|line| line == heading) {
        return Ok(None);
    }

    let mut settings = Settings::default();
    for line in lines.take_while(|line| !line.starts_with('[')) {
        if let Some((key, value)) = line.split_once('=') {
            settings.set(key, value.into())?;
        }
    }

    Ok(Some(settings))
}
