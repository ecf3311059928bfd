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
use crate::index::{ColumnIndex, FileIndex, InputIndex};
use crate::ledger::InputRecord;
use crate::model::scheme_of;
use crate::spill::{disk_error, temporary_file};
use crate::value::Ldts;
use crate::value::time::SECOND;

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
    /// Nobody has named it. Its input's `files` has found it.
    pub is_found: bool,
    pub length: u64,
    /// A [`Spool`](crate::source::Spool) wrote it, so it holds packed rows and not a user's bytes.
    pub is_spool: bool,
    /// It came through a pipe, which ends in the same way whether its writer finished or died.
    pub is_piped: bool,
    /// What its path says of some columns, as text. Without one for a column, its rows must.
    pub path_values: Vec<(ColumnIndex, Option<String>)>,
    /// A marker says that its writer has finished, so with no bytes it has no rows.
    pub is_marked_complete: bool,
    /// For an extract, the `previous_ldts` that it was taken with.
    pub since: Option<Ldts>,
    /// For an extract whose load date lies in the future, when its run began.
    pub until: Option<Ldts>,
    /// A digest of the variables that have chosen its rows.
    pub variables: Option<String>,
    modified: Option<Ldts>,
    inode: Option<u64>,
    /// A query or a program gave it, so the same bytes again are no sign of the same delivery.
    is_extract: bool,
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
    /// From this offset on, in a temporary file that holds other downloads too.
    Download(Arc<File>, u64),
}

/// An object that has been copied into a temporary file.
pub struct Download {
    pub file: Arc<File>,
    pub offset: u64,
    pub length: u64,
    pub stamp: String,
    pub modified: Option<Ldts>,
}

/// When a file's bytes were last written, as far as its copiers have kept that.
pub fn modified(file: &Metadata) -> Option<Ldts> {
    let micros = file
        .mtime()
        .checked_mul(SECOND)?
        .checked_add(file.mtime_nsec() / 1000)?;
    Ldts::from_unix(micros)
}

/// When a file last changed. Any write changes this, even one that sets the modification time back.
pub fn stamp(file: &Metadata) -> String {
    format!("{}.{:09}", file.ctime(), file.ctime_nsec())
}

/// The ledger's form of a path. A path inside the model's folder is relative to it, so that the
/// folder may move.
pub fn recorded_path(path: &Path, folder: &Path) -> String {
    if scheme_of(&path.to_string_lossy()).is_some() {
        return path.display().to_string();
    }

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
            modified: modified(&metadata),
            inode: Some(metadata.ino()),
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
            ..InputFile::extracted(input, name, file)?
        })
    }

    /// The whole output of a program.
    pub fn extracted(input: InputIndex, name: String, file: File) -> Result<InputFile> {
        Ok(InputFile {
            is_extract: true,
            ..InputFile::new(input, name, file)?
        })
    }

    pub(super) fn downloaded(input: InputIndex, url: String, download: Download) -> InputFile {
        let place = Place::Download(download.file, download.offset);

        InputFile {
            recorded_path: Some(url.clone()),
            modified: download.modified,
            ..InputFile::at(input, url, place, download.length, download.stamp)
        }
    }

    pub(super) fn new(input: InputIndex, name: String, file: File) -> Result<InputFile> {
        let metadata = file.metadata().map_err(disk_error)?;

        Ok(InputFile::at(
            input,
            name,
            Place::Temporary(file.into()),
            metadata.len(),
            stamp(&metadata),
        ))
    }

    fn at(input: InputIndex, name: String, place: Place, length: u64, stamp: String) -> InputFile {
        InputFile {
            input,
            name,
            is_elsewhere: false,
            is_found: false,
            length,
            is_spool: false,
            is_piped: false,
            path_values: Vec::new(),
            is_marked_complete: false,
            since: None,
            until: None,
            variables: None,
            modified: None,
            inode: None,
            is_extract: false,
            place,
            recorded_path: None,
            stamp,
            sha256: Arc::default(),
            reached: Arc::default(),
        }
    }

    pub fn reader(&self) -> Result<FileReader> {
        self.reader_counting(self.reached.clone())
    }

    fn reader_counting(&self, reached: Arc<AtomicU64>) -> Result<FileReader> {
        let (file, offset) = match &self.place {
            Place::Temporary(file) => (file.clone(), 0),
            Place::Download(file, offset) => (file.clone(), *offset),
            Place::Path(path) => (
                File::open(path)
                    .map_err(|error| cannot_open(&self.name, error))?
                    .into(),
                0,
            ),
        };

        Ok(FileReader::new(file, offset, self.length, reached))
    }

    /// How many of its bytes have been read.
    pub fn reached(&self) -> u64 {
        self.reached.load(Relaxed)
    }

    /// In hex. The file is hashed only once.
    pub fn sha256(&self) -> Result<String> {
        let digest = self.sha256.get_or_init(|| {
            // With a counter of its own, hashing does not show as progress of the load.
            compute_sha256(self.reader_counting(Arc::default())?).map_err(|error| {
                Error::unavailable(format!("cannot read {}: {error}", self.name)).caused_by(error)
            })
        });

        digest.clone()
    }

    /// What the ledger keeps of it. `input` is its input's name.
    pub fn record(&self, input: &str) -> Result<InputRecord> {
        let mut record = self.unhashed_record(input);

        if !self.is_extract {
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
            bytes: (!self.is_extract).then_some(self.length),
            changed: has_path.then(|| self.stamp.clone()),
            modified: self.modified,
            inode: self.inode,
            since: self.since,
            until: self.until,
            variables: self.variables.clone(),
        }
    }

    /// Refuses a file that has been written to since it was opened.
    pub fn check_unchanged(&self) -> Result<()> {
        let is_same = |now: Metadata| now.len() == self.length && stamp(&now) == self.stamp;
        let metadata = match &self.place {
            Place::Path(path) => path.metadata(),
            Place::Temporary(file) => file.metadata(),
            Place::Download(..) => return Ok(()),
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

fn compute_sha256(mut reader: FileReader) -> io::Result<String> {
    let mut buffer = vec![0; HASHING_BUFFER_BYTES];
    let mut sha256 = Sha256::new();

    loop {
        match reader.read(&mut buffer)? {
            0 => return Ok(hex::encode(sha256.finalize())),
            length => sha256.update(&buffer[..length]),
        }
    }
}

fn cannot_open(name: &str, error: io::Error) -> Error {
    let message = format!("cannot read {name}: {error}; check the path and its permissions");

    Error::usage(message).caused_by(error)
}
