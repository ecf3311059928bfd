//! Walking two sets of partitions together, key by key.

use std::borrow::Cow;
use std::sync::mpsc::sync_channel;

use super::partitions::Block;
use super::{Partitions, Record, join};
use crate::error::{Error, Result};
use crate::hash::HashKey;

/// Three bytes make 16 million partitions; what is still too large then is one key, which no split parts.
const MAX_DEPTH: usize = 2;
/// How many keys are worth a statement.
const CHUNK: usize = 20_000;

/// Sorts a partition of both sides, or one part of it after the other if it is too large, and uses it up.
pub fn sorted_parts(
    left: &Partitions,
    right: &Partitions,
    partition: usize,
    each: &mut impl FnMut(Groups) -> Result<()>,
) -> Result<()> {
    let bytes = left.bytes(partition) + right.bytes(partition);
    if bytes > left.workspace.share().max(16 << 10) && left.depth < MAX_DEPTH {
        let (left, right) = (left.split(partition)?, right.split(partition)?);
        return (0..Partitions::COUNT).try_for_each(|partition| sorted_parts(&left, &right, partition, each));
    }
    let blocks = [left.take(partition), right.take(partition)];
    let [left, right] = blocks.each_ref().map(|side| side.iter().map(Block::read).collect::<Result<Vec<_>>>());
    if bytes == 0 { Ok(()) } else { each(Groups(&sorted(&left?), &sorted(&right?))) }
}

/// Each key's records of both sides, in key order.
pub struct Groups<'a>(&'a [Record<'a>], &'a [Record<'a>]);

impl<'a> Iterator for Groups<'a> {
    type Item = (&'a [Record<'a>], &'a [Record<'a>]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let key = [self.0.first(), self.1.first()]
            .into_iter()
            .flatten()
            .map(|record| record.key)
            .min_by(|a, b| order(a, b))?;
        let run =
            |side: &mut &'a [Record<'a>]| side.split_off(..side.iter().take_while(|record| record.key == key).count());
        Some((run(&mut self.0)?, run(&mut self.1)?))
    }
}

pub fn groups(
    left: &Partitions,
    right: &Partitions,
    partition: usize,
    each: &mut impl FnMut(&[Record], &[Record]) -> Result<()>,
) -> Result<()> {
    sorted_parts(left, right, partition, &mut |mut groups| groups.try_for_each(|(left, right)| each(left, right)))
}

#[inline]
fn prefix(key: &[u8; 32]) -> u64 {
    u64::from_be_bytes(key.as_chunks().0[0])
}

#[inline]
fn order(a: &[u8; 32], b: &[u8; 32]) -> std::cmp::Ordering {
    prefix(a).cmp(&prefix(b)).then_with(|| if a == b { std::cmp::Ordering::Equal } else { a.cmp(b) })
}

fn sorted<'a>(blocks: &'a [Cow<[u8]>]) -> Vec<Record<'a>> {
    let mut records: Vec<Record> = Vec::new();
    for block in blocks {
        // Each record's length leads to the next, one cache miss after the other. This has the misses overlap.
        std::hint::black_box(block.iter().step_by(64).fold(0, |sum, byte| sum ^ byte));
        records.extend(super::partitions::records(block));
    }
    // Plain integers sort several times as fast as records do.
    let mut ranks: Vec<u128> =
        records.iter().enumerate().map(|(n, record)| u128::from(prefix(record.key)) << 64 | n as u128).collect();
    ranks.sort_unstable();
    let mut sorted: Vec<Record> = ranks.iter().map(|&rank| records[rank as u64 as usize]).collect();
    if !sorted.is_sorted_by(|a, b| order(a.key, b.key).is_le()) {
        sorted.sort_by_key(|record| record.key);
    }
    sorted
}

impl Partitions<'_> {
    /// Gives out the records, in key order and some thousands at a time, and uses them up. A key is never split.
    pub fn chunks<T>(
        &self,
        read: impl Fn(&[Record], &mut Vec<T>),
        mut each: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let (nothing, mut chunk) = (Partitions::new(self.workspace, 1), Vec::new());
        let size = (self.workspace.share() / 1024).clamp(3, CHUNK);
        for partition in 0..Partitions::COUNT {
            groups(self, &nothing, partition, &mut |records, _| {
                read(records, &mut chunk);
                if chunk.len() >= size { each(std::mem::take(&mut chunk)) } else { Ok(()) }
            })?;
        }
        if chunk.is_empty() { Ok(()) } else { each(chunk) }
    }

    /// A hash key for each record, each key once in a chunk, and keeps the records.
    pub fn peek_keys(
        &self,
        mut key: impl FnMut(Record) -> HashKey,
        mut each: impl FnMut(&[HashKey]) -> Result<()>,
    ) -> Result<()> {
        let mut keys = Vec::new();
        for partition in 0..Partitions::COUNT {
            self.peek(partition, |record| {
                keys.push(key(record));
                Ok(())
            })?;
            if keys.len() >= CHUNK || partition + 1 == Partitions::COUNT {
                keys.sort_unstable();
                keys.dedup();
                keys.chunks(2 * CHUNK).try_for_each(&mut each)?;
                keys.clear();
            }
        }
        Ok(())
    }

    /// The distinct keys, as [`Partitions::chunks`].
    pub fn keys(&self, each: impl FnMut(Vec<HashKey>) -> Result<()>) -> Result<()> {
        self.chunks(|records, keys| keys.push(HashKey(*records[0].key)), each)
    }
}

/// Has the workers take the partitions in turns, and gives what they send to `consume` in the partitions' order.
pub fn in_order<'w, W: Send>(
    workers: &'w mut [W],
    work: impl Fn(&mut W, usize, &mut dyn FnMut(Vec<u8>) -> Result<()>) -> Result<()> + Sync,
    mut consume: impl FnMut(Vec<u8>) -> Result<()>,
) -> Result<()> {
    if let [only] = workers {
        return (0..Partitions::COUNT).try_for_each(|partition| work(only, partition, &mut consume));
    }
    let (count, work) = (workers.len(), &work);
    std::thread::scope(|scope| {
        let spawn = |(first, worker): (usize, &'w mut W)| {
            // `None` ends a partition.
            let (sender, receiver) = sync_channel::<Option<Vec<u8>>>(16);
            let thread = scope.spawn(move || {
                let send = |bytes| sender.send(bytes).map_err(|_| Error::unavailable("the load was stopped"));
                (first..Partitions::COUNT).step_by(count).try_for_each(|partition| {
                    work(worker, partition, &mut |bytes| send(Some(bytes)))?;
                    send(None)
                })
            });
            (thread, receiver)
        };
        let (mut threads, receivers): (Vec<_>, Vec<_>) = workers.iter_mut().enumerate().map(spawn).unzip();
        for turn in (0..Partitions::COUNT).map(|partition| partition % count) {
            loop {
                match receivers[turn].recv() {
                    Ok(Some(bytes)) => consume(bytes)?,
                    Ok(None) => break,
                    Err(_) => return join(threads.swap_remove(turn)),
                }
            }
        }
        Ok(())
    })
}
