//! Finding a model's files on disk.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::file::{File, parse};
use crate::error::{Error, Result};

const MAX_MEGABYTES: u64 = 16;
const MAX_BYTES: u64 = MAX_MEGABYTES << 20;

/// The model's folder, and its files in the order of their names. `path` is a file or a folder.
pub fn read(path: &Path) -> Result<(PathBuf, Vec<File>)> {
    if !path.is_dir() {
        let folder = path.parent().unwrap_or(path);
        return Ok((without_dot(folder).to_owned(), vec![read_file(path)?]));
    }

    let paths = model_files_in(path).map_err(|error| unreadable(path, error))?;
    if paths.is_empty() {
        return Err(Error::usage(format!(
            "no model (*.yml or *.yaml) in the folder {}; name one with -m, or start one with \
             `rawvault init --example sales`",
            path.display()
        )));
    }

    let files = paths.iter().map(|path| read_file(path));
    Ok((without_dot(path).to_owned(), files.collect::<Result<_>>()?))
}

fn model_files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();

    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().to_lowercase();

        let is_yaml = name.ends_with(".yml") || name.ends_with(".yaml");
        if is_yaml && !name.starts_with('.') {
            paths.push(entry.path());
        }
    }

    paths.sort();
    Ok(paths)
}

fn read_file(path: &Path) -> Result<File> {
    let name = without_dot(path).display().to_string();

    if path.metadata().is_ok_and(|file| file.len() > MAX_BYTES) {
        return Err(Error::usage(format!(
            "{name} is larger than a model file may be ({MAX_MEGABYTES} MB); split it"
        )));
    }

    let bytes = fs::read(path).map_err(|error| unreadable(path, error))?;
    let (text, _encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        return Err(Error::usage(format!(
            "{name} is not UTF-8 text; save it as UTF-8"
        )));
    }

    parse(name, text.into())
}

/// `./model.yml` as `model.yml`.
fn without_dot(path: &Path) -> &Path {
    path.strip_prefix(".").unwrap_or(path)
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    let message = format!("cannot read the model {}: {error}", path.display());

    Error::usage(message).caused_by(error)
}
