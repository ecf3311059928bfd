//! Sorting a partition's records by key.

use std::borrow::Cow;
use std::cmp::Ordering;

use super::record::{Key, Record, records};

const CACHE_LINE_BYTES: usize = 64;

/// The records of the blocks in key order. Those of one key stay in the order of the blocks.
pub fn sorted_records<'a>(blocks: &'a [Cow<[u8]>]) -> Vec<Record<'a>> {
    let mut unsorted = Vec::new();
    for block in blocks {
        prefetch(block);
        unsorted.extend(records(block));
    }

    // Plain integers sort several times as fast as records do.
    let mut ranks: Vec<Rank> = unsorted
        .iter()
        .enumerate()
        .map(|(position, record)| Rank::new(record.key, position))
        .collect();
    ranks.sort_unstable();
    let mut sorted: Vec<Record> = ranks.iter().map(|rank| unsorted[rank.position()]).collect();

    // Two keys seldom share their prefix, and only then does the rest of them matter.
    if !sorted.is_sorted_by(|one, next| compare_keys(one.key, next.key).is_le()) {
        sorted.sort_by_key(|record| record.key);
    }

    sorted
}

/// The same order as that of the bytes, but quicker for keys that are equal or differ early.
#[inline]
pub fn compare_keys(one: &Key, other: &Key) -> Ordering {
    match prefix(one).cmp(&prefix(other)) {
        Ordering::Equal if one == other => Ordering::Equal,
        Ordering::Equal => one.cmp(other),
        decided => decided,
    }
}

/// A key's first eight bytes.
#[inline]
fn prefix(key: &Key) -> u64 {
    let (words, _) = key.as_chunks();

    u64::from_be_bytes(words[0])
}

/// A key's prefix in the high half, and its record's position in the low half.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u128);

impl Rank {
    #[inline]
    fn new(key: &Key, position: usize) -> Rank {
        Rank(u128::from(prefix(key)) << u64::BITS | position as u128)
    }

    #[inline]
    fn position(&self) -> usize {
        self.0 as u64 as usize
    }
}

/// Each record's length leads to the next, so a walk through a block meets one cache miss after the
/// other. Touching the whole block first lets the misses overlap.
fn prefetch(block: &[u8]) {
    let one_per_cache_line = block.iter().step_by(CACHE_LINE_BYTES);

    std::hint::black_box(one_per_cache_line.fold(0, |sum, byte| sum ^ byte));
}
