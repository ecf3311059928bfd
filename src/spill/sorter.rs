//! Records in the order of any key, in bounded memory: sorted runs, merged at the end.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Mutex;

use super::block::Block;
use super::block_store::BlockStore;
use super::budget::Reservation;
use super::threads::lock;
use super::workspace::Workspace;
use crate::error::Result;
use crate::value::packing::{Unpacker, put_bytes};

/// The merge holds one block of each run.
const BLOCK_BYTES: usize = 64 << 10;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortedRecord {
    pub key: Vec<u8>,
    pub body: Vec<u8>,
}

pub struct Sorter {
    store: BlockStore,
    run_bytes: usize,
    runs: Mutex<Vec<Vec<Block>>>,
    /// Memory that is set aside for the writers' buffers, which a thread's usual share does not cover.
    _buffers: Option<Reservation>,
}

/// One thread's way into a sorter. Its records count only once it has finished.
#[must_use]
pub struct RunWriter<'a> {
    sorter: &'a Sorter,
    /// Each record's key and body, with their lengths in front.
    bytes: Vec<u8>,
    unsorted: Vec<Unsorted>,
}

/// Most comparisons need only the start of a key, which spares them a cache miss.
struct Unsorted {
    key_start: u128,
    offset: usize,
}

/// A run while it is merged.
struct RunReader {
    blocks: std::vec::IntoIter<Block>,
    block: Vec<u8>,
    offset: usize,
}

impl Sorter {
    pub fn new(workspace: &Workspace) -> Self {
        // A run gets half of a thread's share, since its buffer may have twice that capacity.
        let run_bytes = workspace.share() / 2;

        Sorter {
            store: BlockStore::new(workspace),
            run_bytes,
            runs: Mutex::default(),
            _buffers: workspace.reserve(run_bytes * workspace.threads),
        }
    }

    pub fn writer(&self) -> RunWriter<'_> {
        RunWriter {
            sorter: self,
            bytes: Vec::new(),
            unsorted: Vec::new(),
        }
    }

    /// Gives out the records of each key together, sorted by their bodies.
    pub fn groups(self, mut each: impl FnMut(&[SortedRecord]) -> Result<()>) -> Result<()> {
        let runs = std::mem::take(&mut *lock(&self.runs));
        let mut runs = Vec::from_iter(runs.into_iter().map(RunReader::new));
        let mut heads = BinaryHeap::new();
        for (number, run) in runs.iter_mut().enumerate() {
            let mut record = SortedRecord::default();
            if run.read(&mut record)? {
                heads.push(Reverse((record, number)));
            }
        }

        // The records past `length` are kept only for their buffers.
        let mut group: Vec<SortedRecord> = Vec::new();
        let mut length = 0;
        while let Some(mut head) = heads.peek_mut() {
            let Reverse((record, number)) = &mut *head;
            if length > 0 && group[0].key != record.key {
                each(&group[..length])?;
                length = 0;
            }
            if length == group.len() {
                group.push(SortedRecord::default());
            }
            std::mem::swap(&mut group[length], record);
            length += 1;

            if !runs[*number].read(record)? {
                PeekMut::pop(head);
            }
        }

        if length == 0 {
            Ok(())
        } else {
            each(&group[..length])
        }
    }
}

impl RunWriter<'_> {
    #[inline]
    pub fn push(&mut self, key: &[u8], body: &[u8]) -> Result<()> {
        let mut key_start = [0; size_of::<u128>()];
        let length = key.len().min(key_start.len());
        key_start[..length].copy_from_slice(&key[..length]);
        self.unsorted.push(Unsorted {
            key_start: u128::from_be_bytes(key_start),
            offset: self.bytes.len(),
        });
        put_bytes(key, &mut self.bytes);
        put_bytes(body, &mut self.bytes);

        if self.bytes.len() + size_of_val(&self.unsorted[..]) > self.sorter.run_bytes {
            self.close_run()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.close_run()
    }

    fn close_run(&mut self) -> Result<()> {
        let record =
            |unsorted: &Unsorted| key_and_body(&mut Unpacker::new(&self.bytes[unsorted.offset..]));
        self.unsorted.sort_unstable_by(|one, other| {
            let by_start = one.key_start.cmp(&other.key_start);
            by_start.then_with(|| record(one).cmp(&record(other)))
        });

        let mut blocks = Vec::new();
        let mut block = Vec::new();
        for unsorted in &self.unsorted {
            let [key, body] = record(unsorted);
            if block.len() + key.len() + body.len() >= BLOCK_BYTES {
                let next = Vec::with_capacity(BLOCK_BYTES + 2 * size_of::<usize>());
                blocks.push(self.sorter.store.put(std::mem::replace(&mut block, next))?);
            }
            put_bytes(key, &mut block);
            put_bytes(body, &mut block);
        }
        blocks.push(self.sorter.store.put(block)?);
        lock(&self.sorter.runs).push(blocks);

        self.unsorted.clear();
        self.bytes.clear();
        Ok(())
    }
}

impl RunReader {
    fn new(blocks: Vec<Block>) -> Self {
        RunReader {
            blocks: blocks.into_iter(),
            block: Vec::new(),
            offset: 0,
        }
    }

    /// Returns false at the end of the run.
    #[inline]
    fn read(&mut self, into: &mut SortedRecord) -> Result<bool> {
        while self.offset == self.block.len() {
            let Some(block) = self.blocks.next() else {
                return Ok(false);
            };
            self.block = block.read()?.into_owned();
            self.offset = 0;
        }

        let mut rest = Unpacker::new(&self.block[self.offset..]);
        let [key, body] = key_and_body(&mut rest);
        key.clone_into(&mut into.key);
        body.clone_into(&mut into.body);
        self.offset = self.block.len() - rest.rest().len();
        Ok(true)
    }
}

#[inline]
fn key_and_body<'a>(bytes: &mut Unpacker<'a>) -> [&'a [u8]; 2] {
    [bytes.bytes(), bytes.bytes()]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_many_runs_come_out_grouped_and_in_order() {
        let sorter = Sorter::new(&Workspace::new(1, 8 << 10));
        let mut writer = sorter.writer();
        for number in 0..1_000_u32 {
            let key = (number * 7 % 100) as u8;
            writer.push(&[key], &number.to_be_bytes()).unwrap();
        }
        writer.finish().unwrap();

        let mut groups = Vec::new();
        let note = |group: &[SortedRecord]| {
            groups.push((group[0].key[0], group.len(), group.is_sorted()));
            Ok(())
        };
        sorter.groups(note).unwrap();

        assert_eq!(groups, Vec::from_iter((0..100).map(|key| (key, 10, true))));
    }
}
