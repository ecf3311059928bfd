//! A folder in the local file system.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::folder::{Folder, Listing};
use crate::error::{Error, Result};

/// A file's name starts with this until the file is whole. Listings show such files, so that the next publish
/// deletes what a killed one has left.
pub const UNFINISHED: &str = ".rawvault-";

pub struct Local {
    pub root: PathBuf,
}

impl Local {
    fn at<T>(&self, path: &str, work: impl FnOnce(&Path) -> io::Result<T>) -> Result<T> {
        let path = self.root.join(path);

        work(&path).map_err(|error| {
            let message = format!("{}: {error}", path.display());
            match error.kind() {
                ErrorKind::PermissionDenied
                | ErrorKind::NotADirectory
                | ErrorKind::ReadOnlyFilesystem => Error::usage(format!(
                    "{message}; check `publish`, and the folder's permissions"
                )),
                _ => Error::unavailable(message),
            }
            .caused_by(error)
        })
    }
}

impl Folder for Local {
    fn name(&self) -> String {
        self.root.display().to_string()
    }

    fn list(&self, path: &str) -> Result<Listing> {
        self.at(path, |path| {
            let mut listing = Listing::default();
            let entries = match fs::read_dir(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(listing),
                entries => entries?,
            };

            for entry in entries {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                if entry.file_type()?.is_file() {
                    listing.files.push(name);
                } else if entry.path().is_dir() {
                    listing.folders.push(name);
                }
            }
            Ok(listing)
        })
    }

    fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.at(path, |path| fs::read(path))
    }

    fn write(&self, path: &str, bytes: Vec<u8>) -> Result<()> {
        self.at(path, |path| write_whole(path, &bytes, true))
    }

    fn create(&self, path: &str, bytes: Vec<u8>) -> Result<bool> {
        self.at(path, |path| match write_whole(path, &bytes, false) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            outcome => outcome.map(|()| true),
        })
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.at(path, |path| match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            outcome => outcome,
        })
    }
}

fn write_whole(path: &Path, bytes: &[u8], may_replace: bool) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;

    // The umask alone decides who may read it, as for any new file.
    let permissions = Permissions::from_mode(0o666);
    let mut file = tempfile::Builder::new()
        .prefix(UNFINISHED)
        .permissions(permissions)
        .tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;

    if may_replace {
        file.persist(path)?;
    } else {
        file.persist_noclobber(path)?;
    }
    File::open(folder)?.sync_all()
}
