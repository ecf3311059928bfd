//! A finished block of records, in memory or on disk.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::budget::KeptBlock;
use super::temporary::{disk_error, temporary_file};
use crate::error::Result;

pub enum Block {
    Kept(KeptBlock),
    Spilled {
        file: Arc<SpillFile>,
        offset: u64,
        length: usize,
    },
}

/// It lives as long as any of its blocks. Several threads may write to it at once.
pub struct SpillFile {
    file: File,
    length: AtomicU64,
}

impl SpillFile {
    pub fn new() -> Result<SpillFile> {
        Ok(SpillFile {
            file: temporary_file()?,
            length: AtomicU64::new(0),
        })
    }

    fn append(&self, bytes: &[u8]) -> Result<u64> {
        let offset = self.length.fetch_add(bytes.len() as u64, Relaxed);
        self.file.write_all_at(bytes, offset).map_err(disk_error)?;

        Ok(offset)
    }

    fn read(&self, offset: u64, length: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file
            .read_exact_at(&mut bytes, offset)
            .map_err(disk_error)?;

        Ok(bytes)
    }
}

impl Block {
    pub fn spill(bytes: &[u8], file: Arc<SpillFile>) -> Result<Block> {
        Ok(Block::Spilled {
            offset: file.append(bytes)?,
            length: bytes.len(),
            file,
        })
    }

    /// In bytes.
    pub fn length(&self) -> usize {
        match self {
            Block::Kept(kept) => kept.bytes.len(),
            Block::Spilled { length, .. } => *length,
        }
    }

    pub fn read(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Block::Kept(kept) => Ok(Cow::Borrowed(&kept.bytes)),
            Block::Spilled {
                file,
                offset,
                length,
            } => Ok(Cow::Owned(file.read(*offset, *length)?)),
        }
    }
}
