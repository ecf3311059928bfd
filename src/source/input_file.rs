//! One file of a batch, or rows that were put into a temporary file to be read like one.

use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};
use typed_index_collections::TiVec;

use super::file_reader::FileReader;
use crate::error::{Error, Result};
use crate::index::{FileIndex, InputIndex};
use crate::ledger::InputRecord;
use crate::spill::{disk_error, temporary_file};

const HASHING_BUFFER_BYTES: usize = 128 << 10;

/// The files of one batch.
pub type InputFiles = TiVec<FileIndex, InputFile>;

#[derive(Clone)]
pub struct InputFile {
    pub input: InputIndex,
    /// For messages, and for `rsrc: { file: true }`.
    pub name: String,
    /// It lies where `run` does not look.
    pub is_elsewhere: bool,
    pub length: u64,
    /// A [`Spool`](crate::source::Spool) wrote it, so it holds packed rows and not a user's bytes.
    pub is_spool: bool,
    /// It came through a pipe, which ends in the same way whether its writer finished or died.
    pub is_piped: bool,
    place: Place,
    /// Its path for the ledger. A temporary file has none.
    recorded_path: Option<String>,
    /// Its [`stamp`] when it was opened.
    stamp: String,
    sha256: Arc<OnceLock<Result<String>>>,
    reached: Arc<AtomicU64>,
}

#[derive(Clone)]
enum Place {
    /// It is open only while it is read, since a batch may have more files than a process may open.
    Path(PathBuf),
    Temporary(Arc<File>),
}

/// When a file last changed. Any write changes this, even one that sets the modification time back.
pub fn stamp(file: &Metadata) -> String {
    format!("{}.{:09}", file.ctime(), file.ctime_nsec())
}

/// The ledger's form of a path. A path inside the model's folder is relative to it, so that the
/// folder may move.
pub fn recorded_path(path: &Path, folder: &Path) -> String {
    let path = absolute(path);
    let relative = path.strip_prefix(absolute(folder));

    relative.unwrap_or(&path).display().to_string()
}

fn absolute(path: &Path) -> PathBuf {
    // The dot makes an empty path the current folder.
    let path_from_here = Path::new(".").join(path);

    std::path::absolute(path_from_here).unwrap_or_else(|_| path.into())
}

impl InputFile {
    /// The path `-` is standard input. `folder` is the model's.
    pub fn open(input: InputIndex, path: &Path, folder: &Path) -> Result<InputFile> {
        if path == Path::new("-") {
            return InputFile::drain(input, "standard input".into(), io::stdin().lock());
        }

        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| cannot_open(&name, error))?;
        let metadata = file.metadata().map_err(|error| cannot_open(&name, error))?;

        if metadata.is_dir() {
            return Err(Error::usage(format!(
                "{name} is a folder; name the files in it"
            )));
        }
        if !metadata.is_file() {
            return InputFile::drain(input, name, file);
        }

        Ok(InputFile {
            place: Place::Path(path.into()),
            recorded_path: Some(recorded_path(path, folder)),
            ..InputFile::new(input, name, file)?
        })
    }

    /// Copies a pipe to a temporary file. A pipe can be read only once, and a format's reader may
    /// need to look twice.
    pub fn drain(input: InputIndex, name: String, mut pipe: impl Read) -> Result<InputFile> {
        let mut file = temporary_file()?;
        io::copy(&mut pipe, &mut file).map_err(disk_error)?;

        Ok(InputFile {
            is_piped: true,
            ..InputFile::new(input, name, file)?
        })
    }

    pub(super) fn spooled(input: InputIndex, name: String, file: File) -> Result<InputFile> {
        Ok(InputFile {
            is_spool: true,
            ..InputFile::new(input, name, file)?
        })
    }

    pub(super) fn new(input: InputIndex, name: String, file: File) -> Result<InputFile> {
        let metadata = file.metadata().map_err(disk_error)?;

        Ok(InputFile {
            input,
            name,
            is_elsewhere: false,
            length: metadata.len(),
            is_spool: false,
            is_piped: false,
            place: Place::Temporary(file.into()),
            recorded_path: None,
            stamp: stamp(&metadata),
            sha256: Arc::default(),
            reached: Arc::default(),
        })
    }

    pub fn reader(&self) -> Result<FileReader> {
        Ok(FileReader::new(
            self.file()?,
            self.length,
            self.reached.clone(),
        ))
    }

    fn file(&self) -> Result<Arc<File>> {
        match &self.place {
            Place::Temporary(file) => Ok(file.clone()),
            Place::Path(path) => match File::open(path) {
                Ok(file) => Ok(file.into()),
                Err(error) => Err(cannot_open(&self.name, error)),
            },
        }
    }

    /// How many of its bytes have been read.
    pub fn reached(&self) -> u64 {
        self.reached.load(Relaxed)
    }

    /// In hex. The file is hashed only once.
    pub fn sha256(&self) -> Result<String> {
        let digest = self.sha256.get_or_init(|| {
            self.compute_sha256(self.file()?).map_err(|error| {
                Error::unavailable(format!("cannot read {}: {error}", self.name)).caused_by(error)
            })
        });

        digest.clone()
    }

    fn compute_sha256(&self, file: Arc<File>) -> io::Result<String> {
        // With a counter of its own, hashing does not show as progress of the load.
        let mut reader = FileReader::new(file, self.length, Arc::default());
        let mut buffer = vec![0; HASHING_BUFFER_BYTES];
        let mut sha256 = Sha256::new();

        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(hex::encode(sha256.finalize())),
                length => sha256.update(&buffer[..length]),
            }
        }
    }

    /// What the ledger keeps of it. `input` is its input's name.
    pub fn record(&self, input: &str) -> Result<InputRecord> {
        let mut record = self.unhashed_record(input);

        if !self.is_spool {
            record.sha256 = Some(self.sha256()?);
        }

        Ok(record)
    }

    /// The part of [`InputFile::record`] that is known without reading the file.
    pub fn unhashed_record(&self, input: &str) -> InputRecord {
        let has_path = self.recorded_path.is_some();

        InputRecord {
            input: input.into(),
            file: self.recorded_path.clone(),
            elsewhere: self.is_elsewhere && has_path,
            sha256: None,
            bytes: (!self.is_spool).then_some(self.length),
            changed: has_path.then(|| self.stamp.clone()),
        }
    }

    /// Refuses a file that has been written to since it was opened.
    pub fn check_unchanged(&self) -> Result<()> {
        let is_same = |now: Metadata| now.len() == self.length && stamp(&now) == self.stamp;
        let metadata = match &self.place {
            Place::Path(path) => path.metadata(),
            Place::Temporary(file) => file.metadata(),
        };
        if metadata.is_ok_and(is_same) {
            return Ok(());
        }

        Err(Error::unreadable(format!(
            "{} changed while it was read; load it when it is complete (`ready` makes `run` wait \
             for a marker file)",
            self.name
        )))
    }
}

fn cannot_open(name: &str, error: io::Error) -> Error {
    let message = format!("cannot read {name}: {error}; check the path and its permissions");

    Error::usage(message).caused_by(error)
}
