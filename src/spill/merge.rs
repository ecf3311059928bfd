//! Walking two sets of partitions together, key by key.

use std::borrow::Cow;

use super::block::Block;
use super::partitions::Partitions;
use super::record::{Key, Record};
use super::sort::{compare_keys, sorted_records};
use super::threads::share_out;
use crate::error::Result;

/// Partitions by a key's first byte have the depth 0, and each split goes by one more byte. Three
/// bytes make 16 million partitions. One that is still too large then holds a single key, which no
/// split could part.
const DEEPEST_SPLIT: usize = 2;

/// A partition of this size is sorted whole, however little memory there is.
const ALWAYS_SORTED_BYTES: usize = 16 << 10;

/// Gives out each key's records of both sides, in key order, and uses the partition up.
pub fn groups(
    left: &Partitions,
    right: &Partitions,
    partition: usize,
    each: &mut impl FnMut(&[Record], &[Record]) -> Result<()>,
) -> Result<()> {
    sorted_parts(left, right, partition, &mut |groups| {
        for (left_records, right_records) in groups {
            each(left_records, right_records)?;
        }
        Ok(())
    })
}

/// Gives each key's records of both sides to one of the workers, in no order, and uses them up. Each
/// worker gets a thread.
pub fn each_key<W: Send>(
    left: &Partitions,
    right: Option<&Partitions>,
    workers: &mut [W],
    each: impl Fn(&mut W, &[Record], &[Record]) -> Result<()> + Sync,
) -> Result<()> {
    let empty_side = Partitions::new(left.workspace, 1);
    let right = right.unwrap_or(&empty_side);

    let mut partitions = Vec::from_iter(0..Partitions::COUNT);
    partitions.retain(|&partition| left.bytes(partition) + right.bytes(partition) > 0);
    share_out(workers, &partitions, |worker, &partition| {
        groups(left, right, partition, &mut |left, right| {
            each(worker, left, right)
        })
    })
}

/// Sorts a partition of both sides, and uses it up. If it is too large to sort at once, `each` is
/// given one part of it after the other.
pub fn sorted_parts(
    left: &Partitions,
    right: &Partitions,
    partition: usize,
    each: &mut impl FnMut(Groups) -> Result<()>,
) -> Result<()> {
    let bytes = left.bytes(partition) + right.bytes(partition);
    if bytes == 0 {
        return Ok(());
    }

    let is_too_large = bytes > left.workspace.share().max(ALWAYS_SORTED_BYTES);
    if is_too_large && left.depth < DEEPEST_SPLIT {
        let left_parts = left.split(partition)?;
        let right_parts = right.split(partition)?;

        for part in 0..Partitions::COUNT {
            sorted_parts(&left_parts, &right_parts, part, each)?;
        }
        return Ok(());
    }

    let left_blocks = left.take(partition);
    let right_blocks = right.take(partition);
    let left_bytes = read_all(&left_blocks)?;
    let right_bytes = read_all(&right_blocks)?;

    each(Groups {
        left: &sorted_records(&left_bytes),
        right: &sorted_records(&right_bytes),
    })
}

fn read_all(blocks: &[Block]) -> Result<Vec<Cow<'_, [u8]>>> {
    blocks.iter().map(Block::read).collect()
}

/// Each key's records on the left and on the right, in key order. One side may have none.
pub struct Groups<'a> {
    left: &'a [Record<'a>],
    right: &'a [Record<'a>],
}

impl<'a> Iterator for Groups<'a> {
    type Item = (&'a [Record<'a>], &'a [Record<'a>]);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let key = match (self.left.first(), self.right.first()) {
            (Some(left), Some(right)) if compare_keys(left.key, right.key).is_le() => left.key,
            (_, Some(right)) => right.key,
            (Some(left), None) => left.key,
            (None, None) => return None,
        };

        let left = take_key(&mut self.left, key);
        let right = take_key(&mut self.right, key);
        Some((left, right))
    }
}

/// Takes the records that have this key off the front.
#[inline]
fn take_key<'a>(records: &mut &'a [Record<'a>], key: &Key) -> &'a [Record<'a>] {
    let count = records
        .iter()
        .take_while(|record| record.key == key)
        .count();
    let (taken, rest) = records.split_at(count);

    *records = rest;
    taken
}
