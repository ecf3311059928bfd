//! Writing files without overwriting any.

use std::path::PathBuf;
use std::{fs, io};

use crate::error::{Error, Result};

pub struct NewFile<'a> {
    pub path: PathBuf,
    pub bytes: &'a [u8],
}

impl NewFile<'_> {
    /// A file that has these very bytes is not in the way, so a command can be repeated.
    fn is_blocked(&self) -> bool {
        self.path.exists() && !fs::read(&self.path).is_ok_and(|found| found == self.bytes)
    }

    fn write(&self) -> io::Result<()> {
        if let Some(folder) = self.path.parent() {
            fs::create_dir_all(folder)?;
        }

        fs::write(&self.path, self.bytes)
    }
}

/// Writes all of the files, or none if something is in the way of one.
pub fn write_all(files: &[NewFile]) -> Result<()> {
    if let Some(blocked) = files.iter().find(|file| file.is_blocked()) {
        return Err(Error::usage(format!(
            "{} exists, and is left as it is; remove it, or name another place with -m",
            blocked.path.display()
        )));
    }

    for file in files {
        file.write().map_err(|error| {
            Error::usage(format!("cannot write {}: {error}", file.path.display())).caused_by(error)
        })?;
    }

    Ok(())
}
