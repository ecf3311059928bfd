//! Writing records into partitions, and reading a partition back.

use std::borrow::Cow;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::budget::Kept;
use super::{Workspace, disk_error, lock, temporary_file};
use crate::error::Result;
use crate::hash::HashKey;

/// A hash key, and bytes that only their writer understands.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub key: &'a [u8; 32],
    pub body: &'a [u8],
}

pub(super) enum Block {
    Kept(Kept),
    Spilled { file: Arc<SpillFile>, offset: u64, length: usize },
}

/// It lives as long as any of its blocks.
pub(super) struct SpillFile {
    file: File,
    size: AtomicU64,
}

/// Each file has a range of partitions, and goes once those are read: often before the system has written it out.
const FILES: usize = 8;

pub struct Partitions<'w> {
    pub(super) workspace: &'w Workspace,
    /// The byte of the key that picks the partition.
    pub(super) depth: usize,
    block_size: usize,
    blocks: Vec<Mutex<Vec<Block>>>,
    files: [Mutex<Weak<SpillFile>>; FILES],
    records: AtomicU64,
}

impl<'w> Partitions<'w> {
    pub const COUNT: usize = 256;

    /// For threads that each write to `siblings` such sets at once.
    pub fn new(workspace: &'w Workspace, siblings: usize) -> Self {
        Partitions {
            workspace,
            depth: 0,
            block_size: (workspace.share() / siblings.max(1) / Self::COUNT).clamp(2 << 10, 32 << 10),
            blocks: (0..Self::COUNT).map(|_| Mutex::default()).collect(),
            files: Default::default(),
            records: AtomicU64::new(0),
        }
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { partitions: self, open: Vec::new(), records: 0 }
    }

    /// How many records finished writers gave it.
    pub fn len(&self) -> u64 {
        self.records.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub(super) fn bytes(&self, partition: usize) -> usize {
        let length = |block: &Block| match *block {
            Block::Kept(ref kept) => kept.bytes.len(),
            Block::Spilled { length, .. } => length,
        };
        lock(&self.blocks[partition]).iter().map(length).sum()
    }

    /// Keeps or spills an open block, and leaves it empty.
    fn close(&self, partition: usize, open: &mut Vec<u8>) -> Result<()> {
        let block = if let Some(kept) = Kept::new(&self.workspace.budget, open) {
            Block::Kept(kept)
        } else {
            let (file, length) = (self.file(partition)?, open.len());
            let offset = file.size.fetch_add(length as u64, Relaxed);
            file.file.write_all_at(open, offset).map_err(disk_error)?;
            open.clear();
            Block::Spilled { file, offset, length }
        };
        lock(&self.blocks[partition]).push(block);
        Ok(())
    }

    fn file(&self, partition: usize) -> Result<Arc<SpillFile>> {
        let mut slot = lock(&self.files[partition * FILES / Self::COUNT]);
        let file = slot
            .upgrade()
            .map_or_else(|| temporary_file().map(|file| Arc::new(SpillFile { file, size: AtomicU64::new(0) })), Ok)?;
        *slot = Arc::downgrade(&file);
        Ok(file)
    }

    /// Shows a partition's records, in no order, and keeps them.
    pub fn peek(&self, partition: usize, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
        lock(&self.blocks[partition]).iter().try_for_each(|block| records(&block.read()?).try_for_each(&mut each))
    }

    /// Removes a partition's blocks.
    pub(super) fn take(&self, partition: usize) -> Vec<Block> {
        std::mem::take(&mut *lock(&self.blocks[partition]))
    }

    /// Splits a partition that is too large to sort by the next byte of its keys.
    pub(super) fn split(&self, partition: usize) -> Result<Partitions<'w>> {
        let mut finer = Partitions::new(self.workspace, 2);
        finer.depth = self.depth + 1;
        let mut writer = finer.writer();
        for block in self.take(partition) {
            records(&block.read()?)
                .try_for_each(|record| writer.push(&HashKey(*record.key), |out| out.extend_from_slice(record.body)))?;
        }
        writer.finish()?;
        Ok(finer)
    }
}

impl Block {
    pub(super) fn read(&self) -> Result<Cow<'_, [u8]>> {
        match *self {
            Block::Kept(ref kept) => Ok(Cow::Borrowed(&kept.bytes)),
            Block::Spilled { ref file, offset, length } => {
                let mut bytes = vec![0; length];
                file.file.read_exact_at(&mut bytes, offset).map_err(disk_error)?;
                Ok(bytes.into())
            }
        }
    }
}

pub(super) fn records(mut block: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let (length, rest) = block.split_first_chunk()?;
        let (key, rest) = rest.split_first_chunk()?;
        let (body, rest) = rest.split_at_checked(u32::from_ne_bytes(*length) as usize)?;
        block = rest;
        Some(Record { key, body })
    })
}

/// One thread's way into the partitions. Its records count once it has finished.
#[must_use]
pub struct Writer<'p> {
    partitions: &'p Partitions<'p>,
    open: Vec<Vec<u8>>,
    records: u64,
}

impl Writer<'_> {
    #[inline]
    pub fn push(&mut self, key: &HashKey, body: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if self.open.is_empty() {
            self.open.resize(Partitions::COUNT, Vec::new());
        }
        let partition = usize::from(key.0[self.partitions.depth]);
        let open = &mut self.open[partition];
        let start = open.len();
        open.extend_from_slice(&[0; 4]);
        open.extend_from_slice(&key.0);
        body(open);
        let length = open.len() - start;
        open[start..start + 4].copy_from_slice(&(length as u32 - 36).to_ne_bytes());
        self.records += 1;
        // Closing a little early spares the block a reallocation.
        if open.len() + 2 * length > self.partitions.block_size {
            self.partitions.close(partition, open)?;
            open.shrink_to(self.partitions.block_size);
            open.reserve_exact(self.partitions.block_size);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.partitions.records.fetch_add(self.records, Relaxed);
        let mut open = self.open.iter_mut().enumerate().filter(|(_, open)| !open.is_empty());
        open.try_for_each(|(partition, open)| self.partitions.close(partition, open))
    }
}
