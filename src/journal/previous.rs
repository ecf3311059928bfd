//! The snapshot before the one that is being read, as a fingerprint of each row.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_128;

use super::header::{Base, Header, JournalColumn, digest};
use super::moves::Moves;
use super::reader::{Reader, read_header};
use crate::error::Result;
use crate::index::Origin;
use crate::ledger::JournalRef;
use crate::model::Source;
use crate::spill::{Reservation, Workspace, lock};
use crate::store::Txn;

/// After so many differences, a snapshot is stored in full again.
const LONGEST_CHAIN: u32 = 100;

/// Reading so many runs of moves costs about as much as reading a row.
const RUNS_PER_ROW: u64 = 4;

/// An [`OldRow`], and its share of the index.
const BYTES_PER_ROW: usize = 44;

/// No line of the new snapshot has claimed the row. No origin is this high.
const UNCLAIMED: u64 = u64::MAX;

/// How many rows a thread collects before it takes the lock on the list.
const ROWS_AT_ONCE: usize = 4096;

/// 96 bits of a hash of a row's bytes. Among ten million changed rows and as many old ones, two
/// are mistaken for each other less than once in 10^14 loads.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Fingerprint([u32; 3]);

struct OldRow {
    fingerprint: Fingerprint,
    /// The position of the next row with the same bytes, or else its own.
    next_twin: u32,
    origin: Origin,
    /// The origin of the new line that has claimed it.
    claimed_by: AtomicU64,
}

pub struct Previous {
    journal: JournalRef,
    header: Header,
    /// Sorted by origin.
    rows: Vec<OldRow>,
    /// For each fingerprint, the position of its first row that may be unclaimed.
    index: HashTable<AtomicU32>,
    _memory: Reservation,
}

impl Fingerprint {
    #[inline]
    fn of(row: &[u8]) -> Fingerprint {
        let hash = xxh3_128(row);

        Fingerprint([hash as u32, (hash >> 32) as u32, (hash >> 64) as u32])
    }

    #[inline]
    fn hash(self) -> u64 {
        u64::from(self.0[0]) << 32 | u64::from(self.0[1])
    }
}

impl Previous {
    /// Returns `None` if the source's next snapshot should be stored in full, and not against this.
    pub fn read(
        txn: &Txn,
        workspace: &Workspace,
        source: &Source,
        journal: &JournalRef,
    ) -> Result<Option<Previous>> {
        let header = read_header(txn, journal)?;
        if !can_be_base(&header, source) {
            return Ok(None);
        }
        let Some(memory) = workspace.reserve(header.rows as usize * BYTES_PER_ROW) else {
            return Ok(None);
        };

        let mut rows = read_rows(txn, workspace, journal, header.rows as usize)?;
        rows.sort_unstable_by_key(|row| row.origin);

        // A join that multiplies rows gives several one origin, and moves could not tell them apart.
        if rows.array_windows().any(|[a, b]| a.origin == b.origin) {
            return Ok(None);
        }

        let mut previous = Previous {
            journal: journal.clone(),
            header,
            index: HashTable::with_capacity(rows.len()),
            rows,
            _memory: memory,
        };
        previous.build_index();
        Ok(Some(previous))
    }

    /// Forgets all claims, for another reading of the new snapshot.
    pub fn reset(&self) {
        for (position, row) in self.rows.iter().enumerate().rev() {
            if row.claimed_by.swap(UNCLAIMED, Relaxed) != UNCLAIMED
                && let Some(first) = self.first_twin(row.fingerprint)
            {
                first.fetch_min(position as u32, Relaxed);
            }
        }
    }

    /// Pairs a new line with an old row that has the same bytes and no partner yet. Returns whether
    /// there is one. `expected` is this thread's guess at its position, and is kept up to date.
    #[inline]
    pub fn claim(&self, row: &[u8], origin: Origin, expected: &mut usize) -> bool {
        let fingerprint = Fingerprint::of(row);

        // Rows mostly keep their order, and then the index and its cache misses are not needed.
        let position = if self.try_claim(*expected, fingerprint, origin) {
            Some(*expected)
        } else {
            self.claim_by_index(fingerprint, origin)
        };

        if let Some(position) = position {
            *expected = position + 1;
        }
        position.is_some()
    }

    /// What makes the new snapshot a difference from this one, with its block of moves. There is
    /// none if they have no row in common.
    pub fn as_base(&self, added_rows: u64) -> Option<(Base, Vec<u8>)> {
        let moves = Moves::new(self.rows.iter().map(|row| {
            let claimed_by = row.claimed_by.load(Relaxed);
            (
                row.origin,
                (claimed_by != UNCLAIMED).then_some(Origin(claimed_by)),
            )
        }));
        if !moves.keeps_any_row() {
            return None;
        }

        let before = self.header.base.as_ref();
        let block = moves.encode();
        let base = Base {
            journal: self.journal.clone(),
            moves: digest(&block),
            differences: before.map_or(0, |base| base.differences) + 1,
            weight: before.map_or(0, |base| base.weight)
                + added_rows
                + moves.runs() as u64 / RUNS_PER_ROW,
        };
        Some((base, block))
    }

    #[inline]
    fn try_claim(&self, position: usize, fingerprint: Fingerprint, origin: Origin) -> bool {
        self.rows.get(position).is_some_and(|row| {
            row.fingerprint == fingerprint
                && row
                    .claimed_by
                    .compare_exchange(UNCLAIMED, origin.0, Relaxed, Relaxed)
                    .is_ok()
        })
    }

    fn claim_by_index(&self, fingerprint: Fingerprint, origin: Origin) -> Option<usize> {
        let first = self.first_twin(fingerprint)?;

        loop {
            let position = first.load(Relaxed);
            if self.try_claim(position as usize, fingerprint, origin) {
                return Some(position as usize);
            }

            // Moving the start past claimed twins keeps a million equal rows from taking a
            // million steps each.
            let next = self.rows[position as usize].next_twin;
            if next == position {
                return None;
            }
            first.fetch_max(next, Relaxed);
        }
    }

    fn first_twin(&self, fingerprint: Fingerprint) -> Option<&AtomicU32> {
        let has_it =
            |first: &AtomicU32| self.rows[first.load(Relaxed) as usize].fingerprint == fingerprint;

        self.index.find(fingerprint.hash(), has_it)
    }

    fn build_index(&mut self) {
        // Going backwards leaves the first of each set of twins in the index.
        for position in (0..self.rows.len() as u32).rev() {
            let rows = &self.rows;
            let fingerprint = rows[position as usize].fingerprint;
            let fingerprint_of = |first: &AtomicU32| rows[first.load(Relaxed) as usize].fingerprint;

            let entry = self.index.entry(
                fingerprint.hash(),
                |first| fingerprint_of(first) == fingerprint,
                |first| fingerprint_of(first).hash(),
            );
            let first = entry.or_insert(AtomicU32::new(position)).into_mut();
            self.rows[position as usize].next_twin = std::mem::replace(first.get_mut(), position);
        }
    }
}

/// A chain is ended once its differences cost as much to read as the snapshot itself. So reading a
/// snapshot never costs more than about two full copies.
fn can_be_base(header: &Header, source: &Source) -> bool {
    let is_chain_short = header
        .base
        .as_ref()
        .is_none_or(|base| base.differences < LONGEST_CHAIN && base.weight < header.rows);

    is_chain_short
        && u32::try_from(header.rows).is_ok()
        && header.description.columns == JournalColumn::all_of(source)
}

fn read_rows(
    txn: &Txn,
    workspace: &Workspace,
    journal: &JournalRef,
    count: usize,
) -> Result<Vec<OldRow>> {
    let batch = Reader::new(txn, workspace).batch(journal)?;
    let all = Mutex::new(Vec::with_capacity(count));

    let mut collected: Vec<Vec<OldRow>> = (0..workspace.threads).map(|_| Vec::new()).collect();
    batch.read(&mut collected, |own, origin, row| {
        own.push(OldRow {
            fingerprint: Fingerprint::of(row),
            next_twin: 0,
            origin,
            claimed_by: AtomicU64::new(UNCLAIMED),
        });

        if own.len() >= ROWS_AT_ONCE {
            lock(&all).append(own);
        }
        Ok(())
    })?;

    let mut all = std::mem::take(&mut *lock(&all));
    all.extend(collected.into_iter().flatten());
    Ok(all)
}
