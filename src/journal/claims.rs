//! Pairing the lines of a new snapshot with the rows of the previous one.
//!
//! Each new line *claims* an old row with the same fingerprint, if it finds one that is left. The lines that find
//! none count as added, and the rows that stay unclaimed as removed. A pair that is missed costs only time: its key is
//! compared with the tables, and has not changed.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::fingerprint_index::{FingerprintIndex, Indexed};
use super::fingerprints::{self, Fingerprint};
use super::moves::Moves;
use super::old_rows::{Cursor, LINES_PER_PAGE, OldRow, Position};
use super::previous::Previous;
use crate::error::Result;
use crate::index::Origin;
use crate::rules::shortcut::KeyPrefix;
use crate::spill::{Workspace, lock};

/// With only anchors in the index, a line is sought among so many rows on each side of where it is expected.
const NEARBY_ROWS: usize = 32;
const WORD_BITS: usize = u64::BITS as usize;

pub struct Claims<'a> {
    pub previous: &'a Previous,
    index: FingerprintIndex,
    pages: Vec<PageClaims>,
    /// The runs of all pages are counted only where memory limits them.
    runs: AtomicUsize,
}

#[derive(Default)]
struct PageClaims {
    /// A bit for each slot.
    claimed: [AtomicU64; LINES_PER_PAGE / WORD_BITS],
    runs: Mutex<Vec<Run>>,
}

/// Neighbouring rows of one page, which have all moved by the same number of lines.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    start: Position,
    rows: u32,
    shift: u64,
}

/// What has become of a row of the previous snapshot.
pub struct OldRowFate<'a> {
    row: OldRow<'a>,
    /// Where it stands in the new snapshot, unless it has been removed.
    pub new_origin: Option<Origin>,
}

/// One thread's way to claim rows. Its claims count only once it has finished.
pub struct Claimant<'a> {
    claims: &'a Claims<'a>,
    cursor: Cursor<'a>,
    /// The search for nearby rows has its own cursor. Otherwise a stretch of new lines would turn one
    /// cursor back and forth between two pages.
    nearby_cursor: Cursor<'a>,
    /// The rows that it has claimed last.
    run: Run,
}

impl OldRowFate<'_> {
    pub fn old_origin(&self) -> Origin {
        self.row.origin()
    }

    #[inline]
    pub fn prefixes(&self) -> impl Iterator<Item = KeyPrefix> {
        fingerprints::prefixes(self.row.entry())
    }
}

impl<'a> Claims<'a> {
    pub(super) fn new(previous: &'a Previous, workspace: &Workspace) -> Result<Self> {
        let _span = tracing::info_span!("index the fingerprints").entered();
        let rows = &previous.rows;
        let count = previous.header.rows as usize;
        Ok(Claims {
            previous,
            index: FingerprintIndex::new(rows, count, previous.indexed, workspace.threads)?,
            pages: (0..rows.pages()).map(|_| PageClaims::default()).collect(),
            runs: AtomicUsize::new(0),
        })
    }

    pub(super) fn claimant(&self) -> Claimant<'_> {
        Claimant {
            claims: self,
            cursor: self.previous.rows.cursor(),
            nearby_cursor: self.previous.rows.cursor(),
            run: Run::default(),
        }
    }

    pub fn removed_rows(&self) -> u64 {
        let words = self.pages.iter().flat_map(|page| &page.claimed);
        let claimed = words.map(|word| u64::from(word.load(Relaxed).count_ones()));
        self.previous.header.rows.saturating_sub(claimed.sum())
    }

    /// Shows each old row, in the order of the old origins.
    pub fn each_fate(&self, mut each: impl FnMut(OldRowFate)) -> Result<()> {
        let mut cursor = self.previous.rows.cursor();
        let mut shifts = [None; LINES_PER_PAGE];
        for (page, claims) in self.pages.iter().enumerate() {
            shifts.fill(None);
            for run in lock(&claims.runs).iter() {
                shifts[run.start.slot()..][..run.rows as usize].fill(Some(run.shift));
            }
            for (row, shift) in cursor.page(page)?.zip(&shifts) {
                let new_origin = shift.map(|shift| Origin(row.origin().0.wrapping_add(shift)));
                each(OldRowFate { row, new_origin });
            }
        }
        Ok(())
    }

    pub(super) fn moves(&self) -> Result<Moves> {
        let mut moves = Moves::default();
        self.each_fate(|fate| moves.push(fate.old_origin(), fate.new_origin))?;
        Ok(moves)
    }

    /// Whether there is no room for more runs. All further lines then count as added.
    #[inline]
    fn is_full(&self) -> bool {
        self.runs.load(Relaxed) >= self.previous.most_runs
    }

    #[inline]
    fn take_if_equal(
        &self,
        cursor: &mut Cursor,
        position: Position,
        fingerprint: Fingerprint,
    ) -> Result<bool> {
        let row = cursor.row(position)?;
        let is_equal = row.is_some_and(|row| row.fingerprint() == fingerprint);
        Ok(is_equal && self.take(position))
    }

    /// Returns whether the row was still free.
    #[inline]
    fn take(&self, position: Position) -> bool {
        let word = &self.pages[position.page()].claimed[position.slot() / WORD_BITS];
        let bit = 1 << (position.slot() % WORD_BITS);
        word.fetch_or(bit, Relaxed) & bit == 0
    }
}

impl Claimant<'_> {
    /// Pairs a new line with an old row. If there is one, it returns that row's entry in the journal's fingerprints.
    #[inline]
    pub fn claim(&mut self, fingerprint: Fingerprint, origin: Origin) -> Result<Option<&[u8]>> {
        if self.claims.is_full() {
            return Ok(None);
        }

        // Rows mostly keep their order, and then the index and its cache misses are not needed.
        let expected = Position(self.run.start.0 + self.run.rows);
        let position = if self
            .claims
            .take_if_equal(&mut self.cursor, expected, fingerprint)?
        {
            expected
        } else if let Some(found) = self.search(fingerprint, origin)? {
            found
        } else {
            return Ok(None);
        };
        let Some(row) = self.cursor.row(position)? else {
            return Ok(None);
        };

        // A run goes on only with the next row of the same page, and with the same shift.
        let shift = origin.0.wrapping_sub(row.origin().0);
        if position != expected || position.slot() == 0 || shift != self.run.shift {
            let run = Run {
                start: position,
                rows: 0,
                shift,
            };
            std::mem::replace(&mut self.run, run).hand_in(self.claims);
        }
        self.run.rows += 1;
        Ok(Some(row.entry()))
    }

    pub fn finish(self) {
        self.run.hand_in(self.claims);
    }

    fn search(&mut self, fingerprint: Fingerprint, origin: Origin) -> Result<Option<Position>> {
        let claims = self.claims;
        if claims.previous.indexed == Indexed::Anchors
            && let Some(position) = self.search_nearby(fingerprint, origin)?
        {
            return Ok(Some(position));
        }
        let twins = claims.index.find(fingerprint, &mut self.cursor)?;
        Ok(twins.and_then(|twins| twins.claim_one(|position| claims.take(position))))
    }

    /// Looks where the row would be if it had moved as far as the last one.
    fn search_nearby(
        &mut self,
        fingerprint: Fingerprint,
        origin: Origin,
    ) -> Result<Option<Position>> {
        let claims = self.claims;
        let guess = Origin(origin.0.wrapping_sub(self.run.shift));
        let page = claims.previous.rows.page_near(guess);

        let rows = self.nearby_cursor.page(page)?.len();
        let middle = (guess.0 as usize % LINES_PER_PAGE) * rows / LINES_PER_PAGE;
        for slot in middle.saturating_sub(NEARBY_ROWS)..rows.min(middle + NEARBY_ROWS) {
            let position = Position::new(page, slot);
            if claims.take_if_equal(&mut self.nearby_cursor, position, fingerprint)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }
}

impl Run {
    #[inline]
    fn hand_in(self, claims: &Claims) {
        if self.rows == 0 {
            return;
        }
        lock(&claims.pages[self.start.page()].runs).push(self);
        if claims.previous.indexed == Indexed::Anchors {
            claims.runs.fetch_add(1, Relaxed);
        }
    }
}
