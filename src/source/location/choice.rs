//! Choosing a place by the start of a path.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::contract::Location;
use super::local::Local;
use super::s3::S3;
use crate::error::{Error, Result};
use crate::model::{Input, scheme_of};

/// The places of one input's files. Each is set up when it is first needed.
pub struct Locations<'a> {
    input: &'a Input,
    s3: OnceCell<S3>,
}

impl<'a> Locations<'a> {
    pub fn of(input: &'a Input) -> Self {
        Locations {
            input,
            s3: OnceCell::new(),
        }
    }

    pub fn at(&self, path: &Path) -> Result<&dyn Location> {
        match scheme_of(&path.to_string_lossy()) {
            None => Ok(&Local),
            Some("s3") => Ok(self
                .s3
                .get_or_init(|| S3::new(self.input.uses_instance_role))),
            Some(other) => Err(Error::usage(format!(
                "files cannot be read from {other}://; use a path, or s3://"
            ))),
        }
    }
}

/// A relative path starts at the model's folder. A URL stays as it is.
pub fn from_folder(folder: &Path, path: &str) -> PathBuf {
    match scheme_of(path) {
        Some(_) => path.into(),
        None => folder.join(path),
    }
}
