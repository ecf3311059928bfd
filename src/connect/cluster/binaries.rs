//! Finding PostgreSQL's server programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::error::{Error, Result};

const OLDEST_VERSION: u32 = 15;

/// Packages keep the server programs out of `PATH`.
const USUAL_FOLDERS: [&str; 5] = [
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/usr/local/pgsql/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
];

const HOW_TO_INSTALL: &str = "install it with `sudo apt-get install postgresql`, \
    `sudo dnf install postgresql-server` or `brew install postgresql@17`, or name its bin folder \
    in RAWVAULT_PG_BIN, or use another server by --db";

/// The folder of a server that can open this data folder. Once that exists, only the major version
/// that made it can.
pub fn find(data: &Path) -> Result<PathBuf> {
    let made_by = version_of_data(data);
    let fits = |folder: &PathBuf| {
        let has_version = match (version_of_programs(folder), made_by) {
            (None, _) => false,
            (Some(version), None) => version >= OLDEST_VERSION,
            (Some(version), Some(needed)) => version == needed,
        };

        has_version && folder.join("initdb").exists()
    };

    let found = match env::var_os("RAWVAULT_PG_BIN") {
        Some(folder) if !folder.is_empty() => std::path::absolute(folder).ok().filter(fits),
        Some(_) | None => candidates().find(fits),
    };

    found.ok_or_else(|| {
        let version = match made_by {
            Some(version) => version.to_string(),
            None => format!("{OLDEST_VERSION} or later"),
        };

        Error::unavailable(format!(
            "the private database needs the server programs of PostgreSQL {version}; \
             {HOW_TO_INSTALL}"
        ))
    })
}

/// The folders in `PATH`, that of `pg_config`, and the usual ones.
fn candidates() -> impl Iterator<Item = PathBuf> {
    let mut in_path: Vec<PathBuf> = Vec::new();
    if let Some(path) = env::var_os("PATH") {
        in_path.extend(env::split_paths(&path).filter(|folder| folder.is_absolute()));
    }

    let configured = std::iter::once_with(configured_folder).flatten();
    let usual = USUAL_FOLDERS.into_iter().flat_map(newest_first);

    in_path.into_iter().chain(configured).chain(usual)
}

fn configured_folder() -> Option<PathBuf> {
    let output = output_of(Path::new("pg_config"), "--bindir")?;

    Some(output.trim().into())
}

fn newest_first(pattern: &str) -> Vec<PathBuf> {
    let matches = glob::glob(pattern).expect("the program's own patterns are valid");
    let mut folders: Vec<PathBuf> = matches.flatten().collect();

    folders.reverse();
    folders
}

fn version_of_data(data: &Path) -> Option<u32> {
    let text = fs::read_to_string(data.join("PG_VERSION")).ok()?;

    text.trim().parse().ok()
}

/// The first number in a line such as `pg_ctl (PostgreSQL) 17.2`.
fn version_of_programs(folder: &Path) -> Option<u32> {
    let line = output_of(&folder.join("pg_ctl"), "--version")?;
    let mut numbers = line.split(|character: char| !character.is_ascii_digit());

    numbers.find_map(|digits| digits.parse().ok())
}

fn output_of(program: &Path, argument: &str) -> Option<String> {
    let output = Command::new(program).arg(argument).output().ok()?;

    String::from_utf8(output.stdout).ok()
}
