//! Reading partitions in chunks, each of which is worth one statement to the database.

use super::merge::groups;
use super::partitions::Partitions;
use super::record::Record;
use crate::error::Result;
use crate::hash::HashKey;

/// How many items a chunk has, if memory allows.
pub const KEYS_PER_STATEMENT: usize = 20_000;
const SMALLEST_CHUNK: usize = 3;

/// The memory that an item of a chunk is taken to need.
const BYTES_PER_ITEM: usize = 1024;

impl Partitions<'_> {
    /// Gives out the records in key order, some thousands at a time, and uses them up.
    ///
    /// `read` is given the records of one key, and adds items for them to the chunk. So a key is
    /// never split between two chunks.
    pub fn chunks<T>(
        &self,
        read: impl Fn(&[Record], &mut Vec<T>),
        mut each: impl FnMut(Vec<T>) -> Result<()>,
    ) -> Result<()> {
        let size =
            (self.workspace.share() / BYTES_PER_ITEM).clamp(SMALLEST_CHUNK, KEYS_PER_STATEMENT);
        let empty_side = Partitions::new(self.workspace, 1);
        let mut chunk = Vec::new();

        for partition in 0..Partitions::COUNT {
            groups(self, &empty_side, partition, &mut |records, _| {
                read(records, &mut chunk);
                if chunk.len() >= size {
                    each(std::mem::take(&mut chunk))?;
                }
                Ok(())
            })?;
        }

        if !chunk.is_empty() {
            each(chunk)?;
        }
        Ok(())
    }

    /// Gives out the distinct keys as [`Partitions::chunks`] does, and uses the records up.
    pub fn keys(&self, each: impl FnMut(Vec<HashKey>) -> Result<()>) -> Result<()> {
        self.chunks(|records, keys| keys.push(records[0].hash_key()), each)
    }

    /// Gives out what `key` makes of each record, and keeps the records. A chunk is sorted and has
    /// no key twice, but two chunks may share one.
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

            let is_last = partition + 1 == Partitions::COUNT;
            if keys.len() < KEYS_PER_STATEMENT && !is_last {
                continue;
            }

            keys.sort_unstable();
            keys.dedup();

            // There are mostly a few more keys than a statement should have. A chunk may be twice
            // as large, so that those few do not cost another statement.
            for chunk in keys.chunks(2 * KEYS_PER_STATEMENT) {
                each(chunk)?;
            }
            keys.clear();
        }

        Ok(())
    }
}
