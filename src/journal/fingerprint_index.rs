//! Finding the rows of a stored snapshot by their fingerprints.
//!
//! Rows with one fingerprint are *twins*. The index gives the first of them, and each leads to the next.

use std::collections::HashMap;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use hashbrown::HashTable;

use super::fingerprints::Fingerprint;
use super::old_rows::{Cursor, OldRows, Position};
use crate::error::Result;
use crate::spill::share_out;

/// What an indexed row takes, in a hash table that may be half empty.
pub const BYTES_PER_ROW: usize = 18;
/// An index of anchors has one fingerprint in so many.
pub const ROWS_PER_ANCHOR: usize = 16;
/// Each shard is built by a pass over all rows, so more of them would gain little.
const MOST_SHARDS: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Indexed {
    AllRows,
    /// Only a sample, and no twins. An anchor shows where in the old snapshot the lines after it are to be expected.
    Anchors,
}

pub struct FingerprintIndex {
    indexed: Indexed,
    shards: Vec<Shard>,
}

#[derive(Default)]
struct Shard {
    entries: HashTable<Entry>,
    next_twins: HashMap<Position, Position>,
}

struct Entry {
    /// Some bits of the fingerprint.
    tag: u32,
    /// The first twin that has not been given out.
    first: AtomicU32,
}

/// The twins that have not been given out yet, but for the last one, which always comes again.
pub struct Twins<'a> {
    entry: &'a Entry,
    shard: &'a Shard,
}

impl FingerprintIndex {
    pub fn new(rows: &OldRows, count: usize, indexed: Indexed, threads: usize) -> Result<Self> {
        let shards = threads.min(MOST_SHARDS).min(rows.pages()).max(1);
        let mut index = FingerprintIndex {
            indexed,
            shards: Vec::from_iter((0..shards).map(|_| Shard::default())),
        };

        let numbers = Vec::from_iter(0..shards);
        let mut built = Vec::from_iter((0..shards).map(|_| Vec::new()));
        share_out(&mut built, &numbers, |built, &number| {
            built.push((number, index.build_shard(rows, count, number)?));
            Ok(())
        })?;
        for (number, shard) in built.into_iter().flatten() {
            index.shards[number] = shard;
        }
        Ok(index)
    }

    #[inline]
    pub fn find(&self, fingerprint: Fingerprint, cursor: &mut Cursor) -> Result<Option<Twins<'_>>> {
        let Some(number) = self.shard_of(fingerprint) else {
            return Ok(None);
        };
        let shard = &self.shards[number];
        let entry = shard.find(fingerprint, cursor)?;
        Ok(entry.map(|entry| Twins { entry, shard }))
    }

    /// Returns `None` for a fingerprint that is not indexed.
    #[inline]
    fn shard_of(&self, fingerprint: Fingerprint) -> Option<usize> {
        let [_, for_shard, for_sample] = fingerprint.words();
        let is_anchor = (for_sample as usize).is_multiple_of(ROWS_PER_ANCHOR);
        let shard = (for_shard as usize * self.shards.len()) >> u32::BITS;
        (self.indexed == Indexed::AllRows || is_anchor).then_some(shard)
    }

    fn build_shard(&self, rows: &OldRows, count: usize, number: usize) -> Result<Shard> {
        let indexed_rows = match self.indexed {
            Indexed::AllRows => count,
            Indexed::Anchors => count / ROWS_PER_ANCHOR,
        };
        let mut shard = Shard {
            entries: HashTable::with_capacity(indexed_rows / self.shards.len()),
            next_twins: HashMap::new(),
        };

        // Going backwards leaves the first of each set of twins in its entry.
        let mut pages = rows.cursor();
        let mut twins = rows.cursor();
        for page in (0..rows.pages()).rev() {
            for (slot, row) in pages.page(page)?.enumerate().rev() {
                let fingerprint = row.fingerprint();
                if self.shard_of(fingerprint) != Some(number) {
                    continue;
                }
                let position = Position::new(page, slot);
                let next = shard.put_first(fingerprint, position, &mut twins)?;
                if let (Some(next), Indexed::AllRows) = (next, self.indexed) {
                    shard.next_twins.insert(position, next);
                }
            }
        }
        Ok(shard)
    }
}

impl Shard {
    #[inline]
    fn find(&self, fingerprint: Fingerprint, cursor: &mut Cursor) -> Result<Option<&Entry>> {
        let [tag, ..] = fingerprint.words();
        for entry in self.entries.iter_hash(hash(tag)) {
            if entry.tag == tag
                && let Some(row) = cursor.row(Position(entry.first.load(Relaxed)))?
                && row.fingerprint() == fingerprint
            {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Returns the twin that has been the first until now.
    #[inline]
    fn put_first(
        &mut self,
        fingerprint: Fingerprint,
        position: Position,
        cursor: &mut Cursor,
    ) -> Result<Option<Position>> {
        if let Some(entry) = self.find(fingerprint, cursor)? {
            return Ok(Some(Position(entry.first.swap(position.0, Relaxed))));
        }
        let [tag, ..] = fingerprint.words();
        let entry = Entry {
            tag,
            first: AtomicU32::new(position.0),
        };
        self.entries
            .insert_unique(hash(tag), entry, |entry| hash(entry.tag));
        Ok(None)
    }
}

impl Twins<'_> {
    /// The first twin that `try_claim` gets. Those that it passes over are not offered again, so a
    /// million equal rows do not cost a million steps each.
    #[inline]
    pub fn claim_one(&self, try_claim: impl Fn(Position) -> bool) -> Option<Position> {
        loop {
            let position = Position(self.entry.first.load(Relaxed));
            if try_claim(position) {
                return Some(position);
            }
            let next = self.shard.next_twins.get(&position)?;
            self.entry.first.fetch_max(next.0, Relaxed);
        }
    }
}

/// The table uses a hash's lowest and highest bits.
#[inline]
fn hash(tag: u32) -> u64 {
    u64::from(tag) << u32::BITS | u64::from(tag)
}
