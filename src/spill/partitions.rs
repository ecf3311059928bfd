//! Writing records into partitions, and reading a partition back.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};

use super::block::{Block, SpillFile};
use super::record::{self, Record, records};
use super::threads::lock;
use super::workspace::Workspace;
use crate::error::Result;
use crate::hash::HashKey;

/// How many temporary files a set has. Each holds a range of partitions, and is deleted once those
/// are read, often before the system has written it to the disk.
const FILES: usize = 8;

const SMALLEST_BLOCK_BYTES: usize = 2 << 10;
const LARGEST_BLOCK_BYTES: usize = 32 << 10;

pub struct Partitions<'w> {
    pub(super) workspace: &'w Workspace,
    /// Which byte of a key picks the partition. It is the first, unless these are the parts of one
    /// partition that was too large.
    pub(super) depth: usize,
    block_size: usize,
    /// The finished blocks of each partition.
    blocks: Vec<Mutex<Vec<Block>>>,
    files: [Mutex<Weak<SpillFile>>; FILES],
    records: AtomicU64,
}

impl<'w> Partitions<'w> {
    pub const COUNT: usize = 256;

    /// `siblings` is how many such sets a thread writes to at once. They share its memory.
    pub fn new(workspace: &'w Workspace, siblings: usize) -> Self {
        let bytes_per_partition = workspace.share() / siblings.max(1) / Self::COUNT;

        Partitions {
            workspace,
            depth: 0,
            block_size: bytes_per_partition.clamp(SMALLEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES),
            blocks: (0..Self::COUNT).map(|_| Mutex::default()).collect(),
            files: Default::default(),
            records: AtomicU64::new(0),
        }
    }

    /// For a set that mostly stays small, and so gets small blocks.
    pub fn for_few_records(workspace: &'w Workspace) -> Self {
        Partitions::new(workspace, 8)
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer {
            partitions: self,
            open_blocks: Vec::new(),
            records: 0,
        }
    }

    /// How many records the finished writers have given it.
    pub fn len(&self) -> u64 {
        self.records.load(Relaxed)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Shows a partition's records, in no order, and keeps them.
    pub fn peek(&self, partition: usize, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for block in lock(&self.blocks[partition]).iter() {
            for record in records(&block.read()?) {
                each(record)?;
            }
        }
        Ok(())
    }

    /// The same for all partitions.
    pub fn peek_all(&self, mut each: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for partition in 0..Self::COUNT {
            self.peek(partition, &mut each)?;
        }
        Ok(())
    }

    pub(super) fn bytes(&self, partition: usize) -> usize {
        let blocks = lock(&self.blocks[partition]);

        blocks.iter().map(Block::length).sum()
    }

    /// Removes a partition's blocks.
    pub(super) fn take(&self, partition: usize) -> Vec<Block> {
        std::mem::take(&mut *lock(&self.blocks[partition]))
    }

    /// Removes a partition that is too large to sort, and splits it by the next byte of its keys.
    pub(super) fn split(&self, partition: usize) -> Result<Partitions<'w>> {
        // The parts get half of the memory, because the other side of the merge is split too.
        let mut parts = Partitions::new(self.workspace, 2);
        parts.depth = self.depth + 1;

        let mut writer = parts.writer();
        for block in self.take(partition) {
            for Record { key, body } in records(&block.read()?) {
                writer.push(&HashKey(*key), |out| out.extend_from_slice(body))?;
            }
        }
        writer.finish()?;

        Ok(parts)
    }

    /// Keeps or spills an open block, and leaves it empty.
    fn close(&self, partition: usize, open: &mut Vec<u8>) -> Result<()> {
        let block = match self.workspace.budget.keep(open) {
            Some(kept) => Block::Kept(kept),
            None => Block::spill(open, self.file_for(partition)?)?,
        };
        open.clear();

        lock(&self.blocks[partition]).push(block);
        Ok(())
    }

    fn file_for(&self, partition: usize) -> Result<Arc<SpillFile>> {
        let mut slot = lock(&self.files[partition * FILES / Self::COUNT]);
        if let Some(file) = slot.upgrade() {
            return Ok(file);
        }

        let file = Arc::new(SpillFile::new()?);
        *slot = Arc::downgrade(&file);
        Ok(file)
    }
}

/// One thread's way into the partitions. Its records count only once it has finished.
#[must_use]
pub struct Writer<'p> {
    partitions: &'p Partitions<'p>,
    /// One for each partition. They are made with the first record, since many writers get none.
    open_blocks: Vec<Vec<u8>>,
    records: u64,
}

impl Writer<'_> {
    /// `body` appends the record's body to the bytes that it is given.
    #[inline]
    pub fn push(&mut self, key: &HashKey, body: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        if self.open_blocks.is_empty() {
            self.open_blocks.resize(Partitions::COUNT, Vec::new());
        }

        let partition = usize::from(key.0[self.partitions.depth]);
        let open = &mut self.open_blocks[partition];
        let record_length = record::append(&key.0, body, open);
        self.records += 1;

        // Closing a little early spares the block a reallocation.
        let block_size = self.partitions.block_size;
        if open.len() + 2 * record_length > block_size {
            self.partitions.close(partition, open)?;
            open.shrink_to(block_size);
            open.reserve_exact(block_size);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.partitions.records.fetch_add(self.records, Relaxed);

        for (partition, open) in self.open_blocks.iter_mut().enumerate() {
            if !open.is_empty() {
                self.partitions.close(partition, open)?;
            }
        }
        Ok(())
    }
}
