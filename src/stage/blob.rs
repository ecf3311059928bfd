//! One file of a batch, or rows that were put into a temporary file to be read like one.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::ledger::InputRecord;
use crate::spill::{disk_error, temporary_file};

pub struct Blob {
    /// Which of the source's inputs it is.
    pub input: usize,
    /// For messages, and for `rsrc: { file: true }`.
    pub name: String,
    /// The path for the ledger, if it is a file that stays.
    recorded: Option<String>,
    /// It lies where `run` does not look.
    pub is_elsewhere: bool,
    file: Arc<File>,
    pub length: u64,
    stamp: String,
    /// It holds the blocks of `format::spool`, not a user's bytes.
    pub is_spool: bool,
    /// It came through a pipe, which ends in the same way whether its writer finished or died.
    pub is_piped: bool,
    sha256: OnceLock<Result<String>>,
    /// How far it has been read.
    reached: Arc<AtomicU64>,
}

/// Any write changes it, even one that sets the modification time back.
pub fn stamp(file: &Metadata) -> String {
    format!("{}.{:09}", file.ctime(), file.ctime_nsec())
}

/// The ledger's form of a path: from the model's folder if it lies in there, so that the folder may move.
pub fn recorded_path(path: &Path, folder: &Path) -> String {
    let absolute = |path: &Path| std::path::absolute(Path::new(".").join(path)).unwrap_or_else(|_| path.into());
    let path = absolute(path);
    path.strip_prefix(absolute(folder)).unwrap_or(&path).display().to_string()
}

impl Blob {
    /// `-` is standard input.
    pub fn open(input: usize, path: &Path, folder: &Path) -> Result<Blob> {
        if path == Path::new("-") {
            return Blob::drain(input, "standard input".into(), io::stdin().lock());
        }
        let name = path.display().to_string();
        let unreadable =
            |error: io::Error| Error::usage(format!("cannot read {name}: {error}; check the path and its permissions"));
        let file = File::open(path).map_err(unreadable)?;
        match file.metadata().map_err(unreadable)? {
            about if about.is_file() => {
                Ok(Blob { recorded: Some(recorded_path(path, folder)), ..Blob::new(input, name, file, false)? })
            }
            about if about.is_dir() => Err(Error::usage(format!("{name} is a folder; name the files in it"))),
            _ => Blob::drain(input, name, file),
        }
    }

    /// A pipe can be read only once, and a reader may need to look twice.
    pub fn drain(input: usize, name: String, mut pipe: impl Read) -> Result<Blob> {
        let mut file = temporary_file()?;
        io::copy(&mut pipe, &mut file).map_err(disk_error)?;
        Ok(Blob { is_piped: true, ..Blob::new(input, name, file, false)? })
    }

    pub(super) fn new(input: usize, name: String, file: File, is_spool: bool) -> Result<Blob> {
        let about = file.metadata().map_err(disk_error)?;
        let (length, stamp) = (about.len(), stamp(&about));
        Ok(Blob {
            input,
            name,
            recorded: None,
            is_elsewhere: false,
            file: file.into(),
            length,
            stamp,
            is_spool,
            is_piped: false,
            sha256: OnceLock::new(),
            reached: Arc::default(),
        })
    }

    pub fn reader(&self) -> Reader {
        Reader { file: self.file.clone(), position: 0, length: self.length, reached: self.reached.clone() }
    }

    pub fn reached(&self) -> u64 {
        self.reached.load(Relaxed)
    }

    pub fn file_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }

    pub fn sha256(&self) -> Result<String> {
        let digest = || {
            let (mut sha, mut buffer, mut reader) =
                (Sha256::new(), vec![0; 128 << 10], Reader { reached: Arc::default(), ..self.reader() });
            while let length @ 1.. = reader
                .read(&mut buffer)
                .map_err(|error| Error::unavailable(format!("cannot read {}: {error}", self.name)))?
            {
                sha.update(&buffer[..length]);
            }
            Ok(hex::encode(sha.finalize()))
        };
        self.sha256.get_or_init(digest).clone()
    }

    pub fn record(&self, input: &str) -> Result<InputRecord> {
        let sha256 = if self.is_spool { None } else { Some(self.sha256()?) };

        Ok(InputRecord { sha256, ..self.unhashed_record(input) })
    }

    pub fn unhashed_record(&self, input: &str) -> InputRecord {
        InputRecord {
            input: input.into(),
            file: self.recorded.clone(),
            elsewhere: self.is_elsewhere && self.recorded.is_some(),
            sha256: None,
            bytes: (!self.is_spool).then_some(self.length),
            changed: self.recorded.as_ref().map(|_| self.stamp.clone()),
        }
    }

    pub fn check_unchanged(&self) -> Result<()> {
        if self.file.metadata().is_ok_and(|now| now.len() == self.length && stamp(&now) == self.stamp) {
            return Ok(());
        }
        Err(Error::refused(format!(
            "{} changed while it was read; load it when it is complete (`ready` makes `run` wait for a marker file)",
            self.name
        )))
    }
}

/// Reads at its own position, so that several can share a file.
#[derive(Clone)]
pub struct Reader {
    file: Arc<File>,
    position: u64,
    pub length: u64,
    reached: Arc<AtomicU64>,
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = usize::try_from(self.length.saturating_sub(self.position))
            .map_or(buffer.len(), |left| left.min(buffer.len()));
        let length = self.file.read_at(&mut buffer[..left], self.position)?;
        self.position += length as u64;
        self.reached.fetch_max(self.position, Relaxed);
        Ok(length)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(by) => self.length.checked_add_signed(by),
            SeekFrom::Current(by) => self.position.checked_add_signed(by),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
