//! Records in the order of any key, in bounded memory: sorted runs, merged at the end.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::block::Block;
use super::block_store::BlockStore;
use super::workspace::Workspace;
use crate::error::Result;
use crate::value::packing::{Unpacker, put_bytes};

/// The merge holds one block of each run.
const BLOCK_BYTES: usize = 64 << 10;

/// What a record takes in memory besides its bytes.
const OVERHEAD_BYTES: usize = 80;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct SortedRecord {
    pub key: Vec<u8>,
    pub body: Vec<u8>,
}

pub struct Sorter {
    store: BlockStore,
    run_bytes: usize,
    unsorted: Vec<SortedRecord>,
    unsorted_bytes: usize,
    runs: Vec<Run>,
}

#[derive(Default)]
struct Run {
    blocks: VecDeque<Block>,
    /// The records of the block that is being read.
    records: VecDeque<SortedRecord>,
}

impl Sorter {
    pub fn new(workspace: &Workspace) -> Self {
        Sorter {
            store: BlockStore::new(workspace),
            run_bytes: workspace.share(),
            unsorted: Vec::new(),
            unsorted_bytes: 0,
            runs: Vec::new(),
        }
    }

    pub fn push(&mut self, key: Vec<u8>, body: Vec<u8>) -> Result<()> {
        self.unsorted_bytes += key.capacity() + body.capacity() + OVERHEAD_BYTES;
        self.unsorted.push(SortedRecord { key, body });

        if self.unsorted_bytes > self.run_bytes {
            self.close_run()?;
        }
        Ok(())
    }

    /// Gives out the records of each key together, sorted by their bodies.
    pub fn groups(mut self, mut each: impl FnMut(&[SortedRecord]) -> Result<()>) -> Result<()> {
        self.unsorted.sort_unstable();
        self.runs.push(Run {
            blocks: VecDeque::new(),
            records: self.unsorted.into(),
        });

        let mut heads = BinaryHeap::new();
        for (number, run) in self.runs.iter_mut().enumerate() {
            heads.extend(run.next()?.map(|record| Reverse((record, number))));
        }

        let mut group: Vec<SortedRecord> = Vec::new();
        while let Some(Reverse((record, number))) = heads.pop() {
            if group.last().is_some_and(|last| last.key != record.key) {
                each(&group)?;
                group.clear();
            }

            group.push(record);
            heads.extend(
                self.runs[number]
                    .next()?
                    .map(|next| Reverse((next, number))),
            );
        }

        if group.is_empty() {
            Ok(())
        } else {
            each(&group)
        }
    }

    fn close_run(&mut self) -> Result<()> {
        self.unsorted.sort_unstable();
        self.unsorted_bytes = 0;

        let mut run = Run::default();
        let mut block = Vec::new();
        for record in self.unsorted.drain(..) {
            put_bytes(&record.key, &mut block);
            put_bytes(&record.body, &mut block);

            if block.len() >= BLOCK_BYTES {
                run.blocks
                    .push_back(self.store.put(std::mem::take(&mut block))?);
            }
        }

        run.blocks.push_back(self.store.put(block)?);
        self.runs.push(run);
        Ok(())
    }
}

impl Run {
    fn next(&mut self) -> Result<Option<SortedRecord>> {
        if self.records.is_empty()
            && let Some(block) = self.blocks.pop_front()
        {
            let bytes = block.read()?;
            let mut records = Unpacker::new(&bytes);

            while !records.rest().is_empty() {
                let key = records.bytes().to_vec();
                let body = records.bytes().to_vec();
                self.records.push_back(SortedRecord { key, body });
            }
        }

        Ok(self.records.pop_front())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_of_many_runs_come_out_grouped_and_in_order() {
        let mut sorter = Sorter::new(&Workspace::new(1, 8 << 10));
        for number in 0..1_000_u32 {
            let key = (number * 7 % 100) as u8;
            sorter
                .push(vec![key], number.to_be_bytes().to_vec())
                .unwrap();
        }

        let mut groups = Vec::new();
        let note = |group: &[SortedRecord]| {
            groups.push((group[0].key[0], group.len(), group.is_sorted()));
            Ok(())
        };
        sorter.groups(note).unwrap();

        assert_eq!(groups, Vec::from_iter((0..100).map(|key| (key, 10, true))));
    }
}
