//! The place that holds the tables.

use super::bucket::Bucket;
use super::local::Local;
use crate::error::{Error, Result};
use crate::model::{Model, Publish, scheme_of};
use crate::source::pattern::Variables;

/// A place for files. Each path is relative to it, with `/` between its parts.
pub trait Folder {
    /// Its absolute path or its URL, with no `/` at the end.
    fn name(&self) -> String;

    /// What lies directly in a folder. One that does not exist is empty.
    fn list(&self, path: &str) -> Result<Listing>;

    fn read(&self, path: &str) -> Result<Vec<u8>>;

    /// Writes or replaces a file. A reader sees all of it or none of it, also after a crash.
    fn write(&self, path: &str, bytes: Vec<u8>) -> Result<()>;

    /// The same, unless the file exists. Returns whether it has written.
    fn create(&self, path: &str, bytes: Vec<u8>) -> Result<bool>;

    /// A file that does not exist is no error.
    fn delete(&self, path: &str) -> Result<()>;
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<String>,
    pub folders: Vec<String>,
}

pub fn open(model: &Model, publish: &Publish) -> Result<Box<dyn Folder>> {
    let to = Variables::default().fill(&publish.to, str::to_owned, |value, _| value.to_owned())?;
    if to.trim().is_empty() {
        return Err(Error::usage(format!(
            "`publish` goes to `{}`, which is empty; set its variable",
            publish.to
        )));
    }

    match scheme_of(&to) {
        None => {
            let root = std::path::absolute(model.folder.join(&to))
                .map_err(|error| Error::usage(format!("`publish`: {error}")))?;
            Ok(Box::new(Local {
                root: root.components().collect(),
            }))
        }
        Some("s3") if has_credentials(&to) => Err(Error::usage(
            "`publish` has credentials in its URL; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead",
        )),
        Some("s3") => Ok(Box::new(Bucket::new(
            to.trim_end_matches('/').into(),
            publish.uses_instance_role,
        ))),
        Some(other) => Err(Error::usage(format!(
            "`publish` cannot write to {other}://; use a path, or s3://"
        ))),
    }
}

fn has_credentials(url: &str) -> bool {
    let bucket = url.split('/').nth(2);
    bucket.is_some_and(|bucket| bucket.contains('@'))
}
