//! Files on this machine.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::contract::{Listed, Location, Wildcards};
use crate::error::{Error, Result};
use crate::index::InputIndex;
use crate::source::input_file::{InputFile, modified, stamp};

pub struct Local;

impl Location for Local {
    fn list(&self, wildcards: &Wildcards) -> Result<Vec<Listed>> {
        // An unmounted share or a slip in the model must not pass for a night with no delivery.
        if !Path::new(".").join(&wildcards.root).is_dir() {
            return Err(Error::usage(format!(
                "the folder {} does not exist; make or mount it, or correct `files`",
                wildcards.root.display()
            )));
        }

        let mut files = Vec::new();
        for glob in &wildcards.globs {
            for path in glob::glob_with(glob, Wildcards::OPTIONS)
                .map_err(|error| cannot_look(glob, error))?
            {
                let path = path.map_err(|error| cannot_look(glob, error))?;
                let metadata = path.metadata().ok();

                if !metadata.as_ref().is_some_and(|metadata| metadata.is_dir()) {
                    files.push(Listed {
                        path,
                        bytes: metadata.as_ref().map(|metadata| metadata.len()),
                        stamp: metadata.as_ref().map(stamp),
                        modified: metadata.as_ref().and_then(modified),
                        inode: metadata.as_ref().map(MetadataExt::ino),
                    });
                }
            }
        }
        Ok(files)
    }

    fn has(&self, path: &Path) -> Result<bool> {
        Ok(path.exists())
    }

    fn has_entry(&self, folder: &Path, fits: &dyn Fn(&str) -> bool) -> Result<bool> {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        Ok(entries.any(|entry| fits(&entry.file_name().to_string_lossy())))
    }

    fn open(&self, input: InputIndex, path: &Path, folder: &Path) -> Result<InputFile> {
        InputFile::open(input, path, folder)
    }
}

fn cannot_look(glob: &str, error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::usage(format!("cannot look for {glob}: {error}")).caused_by(error)
}
