//! Reading a file from several places at once.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Reads at a position of its own, so that several readers can share one open file.
#[derive(Clone)]
pub struct FileReader {
    file: Arc<File>,
    /// Where its bytes start in the file, which may hold others too.
    offset: u64,
    position: u64,
    /// The file's length when it was opened. What was appended since is not read.
    length: u64,
    /// The furthest position that any of the readers which share this counter has reached.
    reached: Arc<AtomicU64>,
}

impl FileReader {
    pub fn new(file: Arc<File>, offset: u64, length: u64, reached: Arc<AtomicU64>) -> Self {
        FileReader {
            file,
            offset,
            position: 0,
            length,
            reached,
        }
    }

    pub fn length(&self) -> u64 {
        self.length
    }
}

impl Read for FileReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.length.saturating_sub(self.position);
        let wanted = left.min(buffer.len() as u64) as usize;
        let read = self.file.read_at(
            &mut buffer[..wanted],
            self.offset.saturating_add(self.position),
        )?;

        self.position += read as u64;
        self.reached.fetch_max(self.position, Relaxed);
        Ok(read)
    }
}

impl Seek for FileReader {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        let position = match target {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.length.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };

        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
