//! Temporary files.

use std::fs::File;

use crate::error::{Error, Result};

/// A private file. It has no name, so no crash leaves it behind.
pub fn temporary_file() -> Result<File> {
    tempfile::tempfile().map_err(disk_error)
}

pub fn disk_error(error: std::io::Error) -> Error {
    let message = format!(
        "cannot use a temporary file in {}: {error}; make room there, or set TMPDIR",
        std::env::temp_dir().display()
    );

    Error::unavailable(message).caused_by(error)
}
