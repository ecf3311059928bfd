//! The snapshot before the one that is being read, as the fingerprints of its rows.
//!
//! If they fit into memory, a line finds its old row in any order. Otherwise they wait in a temporary file, and a
//! line finds its row as long as most rows keep their neighbours.

use super::fingerprint_index::{self, Indexed, ROWS_PER_ANCHOR};
use super::header::{Base, Header, digest};
use super::moves::Moves;
use super::old_rows::OldRows;
use super::reader::{Reader, read_header};
use crate::error::Result;
use crate::ledger::JournalRef;
use crate::spill::{Reservation, SpillFile, Workspace};
use crate::store::journal::JournalStore;

/// After so many differences, a snapshot is stored in full again.
const LONGEST_CHAIN: u32 = 100;
/// Reading so many runs of moves costs about as much as reading a row.
const RUNS_PER_ROW: u64 = 4;
/// The runs of claims and of moves may take this part of `--memory`.
const SHARE_FOR_RUNS: usize = 4;
/// A run of claims, and the two runs of moves that it and the gap after it become.
const BYTES_PER_CLAIMED_RUN: usize = size_of::<super::claims::Run>() + 2 * Moves::BYTES_PER_RUN;

pub struct Previous {
    pub journal: JournalRef,
    pub header: Header,
    pub(super) rows: OldRows,
    pub(super) indexed: Indexed,
    /// How many runs of claims there is room for, if only anchors are indexed.
    pub(super) most_runs: usize,
    /// Whether the new snapshot is stored as its difference from this one.
    pub(super) is_base: bool,
    _memory: Reservation,
}

impl Previous {
    /// Returns `None` if the batch has no fingerprints under this `signature`, or if not even their anchors fit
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
        let Some((indexed, memory)) = reserve(workspace, header.rows as usize, prefixes_per_row)
        else {
            return Ok(None);
        };

        let batch = Reader::of_fingerprints(store, workspace).batch(journal)?;
        let bytes_for_runs = workspace.memory / SHARE_FOR_RUNS;
        let has_room_for_moves = batch.runs_of_moves() * Moves::BYTES_PER_RUN < bytes_for_runs;
        let file = (indexed == Indexed::Anchors)
            .then(SpillFile::new)
            .transpose()?;
        let rows = OldRows::read(workspace, journal, batch, prefixes_per_row, file)?;

        Ok(rows.map(|rows| Previous {
            journal: journal.clone(),
            is_base: has_room_for_moves && has_short_chain(&header),
            header,
            rows,
            indexed,
            most_runs: bytes_for_runs.div_ceil(BYTES_PER_CLAIMED_RUN),
            _memory: memory,
        }))
    }

    /// What makes the new snapshot a difference from this one, with its block of moves. There is
    /// none if they share no row.
    pub(super) fn as_base(&self, moves: &Moves, added_rows: u64) -> Option<(Base, Vec<u8>)> {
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
}

/// Sets memory aside for all fingerprints if there is that much, and else for their anchors.
fn reserve(
    workspace: &Workspace,
    rows: usize,
    prefixes_per_row: usize,
) -> Option<(Indexed, Reservation)> {
    let bytes_per_row = OldRows::bytes_per_row(prefixes_per_row) + fingerprint_index::BYTES_PER_ROW;
    if let Some(memory) = workspace.reserve(rows.saturating_mul(bytes_per_row)) {
        return Some((Indexed::AllRows, memory));
    }

    let for_anchors = (rows / ROWS_PER_ANCHOR).saturating_mul(fingerprint_index::BYTES_PER_ROW);
    let memory =
        workspace.reserve(for_anchors.saturating_add(workspace.memory / SHARE_FOR_RUNS))?;
    Some((Indexed::Anchors, memory))
}

/// A chain is ended once its differences cost as much to read as the snapshot itself. So reading
/// a snapshot never costs more than about two full copies.
fn has_short_chain(header: &Header) -> bool {
    let is_short = |base: &Base| base.differences < LONGEST_CHAIN && base.weight < header.rows;
    header.base.as_ref().is_none_or(is_short)
}
