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

impl Found {
    /// The path of the marker file that says that this one is complete. `ready` is its pattern.
    pub fn marker(&self, ready: &str, folder: &Path, variables: &Variables) -> Result<PathBuf> {
        let path = &self.file.path;
        let file = match scheme_of(&path.to_string_lossy()) {
            Some(_) => path.clone(),
            None => std::path::absolute(path).map_err(|error| {
                Error::usage(format!("cannot look for {}: {error}", path.display()))
                    .caused_by(error)
            })?,
        };
        let date = match &self.date {
            Some((_, spelled)) => spelled.as_str(),
            None => "",
        };

        let fill_placeholders = |text: &str| {
            text.replace(LDTS, date)
                .replace("{file}", &file.to_string_lossy())
        };
        let marker = variables.fill(ready, fill_placeholders, |value, _| value.into())?;

        Ok(from_folder(folder, &marker))
    }
}
