//! The snapshot before the one that is being read, as the fingerprints of its rows.
//!
//! Each new line *claims* an old row with the same fingerprint, if one is left. The lines that find
//! none have been added, and the old rows that stay unclaimed have been removed.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicU64};

use hashbrown::HashTable;

use super::fingerprints::{self, Fingerprint};
use super::header::{Base, Header, damage, digest};
use super::moves::Moves;
use super::reader::{Reader, read_header};
use crate::error::Result;
use crate::index::Origin;
use crate::ledger::JournalRef;
use crate::rules::shortcut::KeyPrefix;
use crate::spill::{Reservation, Workspace, lock};
use crate::store::journal::JournalStore;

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

struct OldRow {
    fingerprint: Fingerprint,
    /// Which of the rows of `prefixes` is its own.
    number: u32,
    origin: Origin,
    /// The origin of the new line that has claimed it.
    claimed_by: AtomicU64,
}

#[derive(Default)]
struct OldRows {
    rows: Vec<OldRow>,
    /// The same number for each row.
    prefixes: Vec<KeyPrefix>,
}

/// What has become of a row of the previous snapshot.
pub struct OldRowFate<'a> {
    pub old_origin: Origin,
    /// Where it stands in the new snapshot, unless it has been removed.
    pub new_origin: Option<Origin>,
    pub prefixes: &'a [KeyPrefix],
}

pub struct Previous {
    pub journal: JournalRef,
    pub header: Header,
    /// Sorted by origin.
    rows: Vec<OldRow>,
    prefixes: Vec<KeyPrefix>,
    prefixes_per_row: usize,
    /// For each fingerprint, the position of its first row that may be unclaimed.
    index: HashTable<AtomicU32>,
    /// For each row, the position of the next one with the same fingerprint, or else its own.
    next_twins: Vec<u32>,
    _memory: Reservation,
}

impl Previous {
    /// Returns `None` if the batch has no fingerprints under this `signature`, or if they do not fit
    /// into memory.
    pub fn read(
        store: &dyn JournalStore,
        workspace: &Workspace,
        journal: &JournalRef,
        signature: &str,
    ) -> Result<Option<Previous>> {
        let _span = tracing::info_span!("read the fingerprints").entered();

        let header = read_header(store, journal)?;
        let prefixes_per_row = match &header.fingerprints {
            Some(stored) if stored.signature == signature => stored.prefixes,
            Some(_) | None => return Ok(None),
        };
        let Ok(count) = u32::try_from(header.rows) else {
            return Ok(None);
        };

        let bytes_per_row = BYTES_PER_ROW + prefixes_per_row * size_of::<KeyPrefix>();
        let Some(memory) = workspace.reserve(count as usize * bytes_per_row) else {
            return Ok(None);
        };

        let OldRows { mut rows, prefixes } =
            read_rows(store, workspace, journal, count as usize, prefixes_per_row)?;
        sort_by_origin(&mut rows, workspace);

        // A join that multiplies rows gives several one origin, and moves could not tell them apart.
        if rows.array_windows().any(|[a, b]| a.origin == b.origin) {
            return Ok(None);
        }

        let mut previous = Previous {
            journal: journal.clone(),
            header,
            index: HashTable::with_capacity(rows.len()),
            next_twins: vec![0; rows.len()],
            rows,
            prefixes,
            prefixes_per_row,
            _memory: memory,
        };
        previous.build_index();
        Ok(Some(previous))
    }

    /// Whether the new snapshot is stored as its difference from this one.
    ///
    /// A chain is ended once its differences cost as much to read as the snapshot itself. So reading
    /// a snapshot never costs more than about two full copies.
    #[inline]
    pub fn is_base(&self) -> bool {
        let is_short =
            |base: &Base| base.differences < LONGEST_CHAIN && base.weight < self.header.rows;

        self.header.base.as_ref().is_none_or(is_short)
    }

    /// Forgets all claims, for another reading of the new snapshot.
    pub fn reset(&self) {
        for (position, row) in self.rows.iter().enumerate().rev() {
            if row.claimed_by.load(Relaxed) != UNCLAIMED
                && let Some(first) = self.first_twin(row.fingerprint)
            {
                row.claimed_by.store(UNCLAIMED, Relaxed);
                first.fetch_min(position as u32, Relaxed);
            }
        }
    }

    /// Pairs a new line with an old row that has its fingerprint and no partner yet. If there is
    /// one, it returns the prefixes of its keys. `expected` is this thread's guess at the row's
    /// position, and is kept up to date.
    #[inline]
    pub fn claim(
        &self,
        fingerprint: Fingerprint,
        origin: Origin,
        expected: &mut usize,
    ) -> Option<&[KeyPrefix]> {
        // Rows mostly keep their order, and then the index and its cache misses are not needed.
        let position = if self.try_claim(*expected, fingerprint, origin) {
            *expected
        } else {
            self.claim_by_index(fingerprint, origin)?
        };

        *expected = position + 1;
        Some(self.prefixes_of(&self.rows[position]))
    }

    /// In the order of the old origins.
    pub fn fates(&self) -> impl Iterator<Item = OldRowFate<'_>> {
        self.rows.iter().map(|row| {
            let claimed_by = row.claimed_by.load(Relaxed);

            OldRowFate {
                old_origin: row.origin,
                new_origin: (claimed_by != UNCLAIMED).then_some(Origin(claimed_by)),
                prefixes: self.prefixes_of(row),
            }
        })
    }

    /// What makes the new snapshot a difference from this one, with its block of moves. There is
    /// none if it is stored in full.
    pub fn as_base(&self, added_rows: u64) -> Option<(Base, Vec<u8>)> {
        let moves = Moves::new(self.fates().map(|fate| (fate.old_origin, fate.new_origin)));
        if !self.is_base() || !moves.keeps_any_row() {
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
    fn prefixes_of(&self, row: &OldRow) -> &[KeyPrefix] {
        let start = row.number as usize * self.prefixes_per_row;

        &self.prefixes[start..start + self.prefixes_per_row]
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
            let next = self.next_twins[position as usize];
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
        let rows = &self.rows;
        let fingerprint_of = |first: &AtomicU32| rows[first.load(Relaxed) as usize].fingerprint;

        // Going backwards leaves the first of each set of twins in the index.
        for position in (0..rows.len() as u32).rev() {
            let fingerprint = rows[position as usize].fingerprint;

            let entry = self.index.entry(
                fingerprint.hash(),
                |first| fingerprint_of(first) == fingerprint,
                |first| fingerprint_of(first).hash(),
            );
            let first = entry.or_insert(AtomicU32::new(position)).into_mut();
            self.next_twins[position as usize] = std::mem::replace(first.get_mut(), position);
        }
    }
}

impl OldRows {
    fn append(&mut self, other: &mut OldRows) {
        for mut row in other.rows.drain(..) {
            row.number = self.rows.len() as u32;
            self.rows.push(row);
        }

        self.prefixes.append(&mut other.prefixes);
    }
}

/// The rows come in long sorted runs. A stable sort makes use of those, but needs more memory.
fn sort_by_origin(rows: &mut [OldRow], workspace: &Workspace) {
    match workspace.reserve(size_of_val(rows)) {
        Some(_memory) => rows.sort_by_key(|row| row.origin),
        None => rows.sort_unstable_by_key(|row| row.origin),
    }
}

fn read_rows(
    store: &dyn JournalStore,
    workspace: &Workspace,
    journal: &JournalRef,
    count: usize,
    prefixes_per_row: usize,
) -> Result<OldRows> {
    let batch = Reader::of_fingerprints(store, workspace).batch(journal)?;
    let all = Mutex::new(OldRows {
        rows: Vec::with_capacity(count),
        prefixes: Vec::with_capacity(count * prefixes_per_row),
    });

    let mut collected: Vec<OldRows> = (0..workspace.threads).map(|_| OldRows::default()).collect();
    batch.read(&mut collected, |own, origin, bytes| {
        let (fingerprint, prefixes) = match fingerprints::decode(bytes) {
            Ok((fingerprint, prefixes)) if prefixes.len() == prefixes_per_row => {
                (fingerprint, prefixes)
            }
            Ok(_) | Err(_) => return Err(damage(journal, "a fingerprint cannot be decoded")),
        };

        own.prefixes.extend(prefixes);
        own.rows.push(OldRow {
            fingerprint,
            number: 0,
            origin,
            claimed_by: AtomicU64::new(UNCLAIMED),
        });

        if own.rows.len() >= ROWS_AT_ONCE {
            lock(&all).append(own);
        }
        Ok(())
    })?;

    let mut all = std::mem::take(&mut *lock(&all));
    for own in &mut collected {
        all.append(own);
    }
    Ok(all)
}
