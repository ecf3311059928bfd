//! A file that a pattern has found.

use std::path::{Path, PathBuf};

use super::syntax::LDTS;
use super::variables::Variables;
use crate::error::{Error, Result};
use crate::model::scheme_of;
use crate::source::location::{Listed, from_folder};
use crate::value::Ldts;

#[derive(Clone)]
pub struct Found {
    pub file: Listed,
    /// Its date, and how its path spells that.
    pub date: Option<(Ldts, String)>,
}

/// The path of the marker file that says that the file at `path` is complete. `ready` is its pattern.
pub fn marker_path(
    ready: &str,
    path: &Path,
    spelled_date: &str,
    folder: &Path,
    variables: &Variables,
) -> Result<PathBuf> {
    let file = match scheme_of(&path.to_string_lossy()) {
        Some(_) => path.into(),
        None => std::path::absolute(path).map_err(|error| {
            Error::usage(format!("cannot look for {}: {error}", path.display())).caused_by(error)
        })?,
    };

    let fill_placeholders = |text: &str| {
        text.replace(LDTS, spelled_date)
            .replace("{file}", &file.to_string_lossy())
    };
    let marker = variables.fill(ready, fill_placeholders, |value, _| value.into())?;
    Ok(from_folder(folder, &marker))
}
