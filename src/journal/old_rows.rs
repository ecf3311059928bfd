//! The fingerprints of a stored snapshot, in pages by origin. The pages lie in memory or in a temporary file.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use hashbrown::HashMap;

use super::batch_rows::BatchRows;
use super::fingerprints::{self, Fingerprint};
use super::header::damage;
use crate::error::Result;
use crate::index::Origin;
use crate::ledger::JournalRef;
use crate::spill::{Block, SpillFile, Workspace, lock, share_out};

/// A page has the rows of so many consecutive lines.
pub const LINES_PER_PAGE: usize = 1024;
const ORIGIN_BYTES: usize = size_of::<Origin>();

/// Which page a row is on, and its slot there. Positions rise with the origins.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Position(pub u32);

impl Position {
    /// How many pages positions can tell apart. The position after the last page's end must exist too.
    const PAGES: usize = u32::MAX as usize / LINES_PER_PAGE;

    #[inline]
    pub fn new(page: usize, slot: usize) -> Position {
        Position((page * LINES_PER_PAGE + slot) as u32)
    }

    #[inline]
    pub fn page(self) -> usize {
        self.0 as usize / LINES_PER_PAGE
    }

    #[inline]
    pub fn slot(self) -> usize {
        self.0 as usize % LINES_PER_PAGE
    }
}

/// A row's origin, followed by its entry in the journal's fingerprints.
#[derive(Clone, Copy)]
pub struct OldRow<'a>(&'a [u8]);

impl<'a> OldRow<'a> {
    #[inline]
    pub fn origin(self) -> Origin {
        let (words, _) = self.0.as_chunks();
        Origin(u64::from_ne_bytes(words[0]))
    }

    #[inline]
    pub fn entry(self) -> &'a [u8] {
        &self.0[ORIGIN_BYTES..]
    }

    #[inline]
    pub fn fingerprint(self) -> Fingerprint {
        Fingerprint::of_entry(self.entry())
    }
}

pub struct OldRows {
    /// In ascending order. No page is empty.
    pages: Vec<Page>,
    row_bytes: usize,
}

struct Page {
    first_line: Origin,
    rows: Bytes,
}

enum Bytes {
    InMemory(Vec<u8>),
    Spilled(Block),
}

/// The unsorted rows of each page, by the page's first line.
type Pieces = BTreeMap<Origin, Vec<Bytes>>;

/// What the threads share while they sort a snapshot's rows into pages.
struct Sorting<'a> {
    workspace: &'a Workspace,
    row_bytes: usize,
    /// The file that pages spill to. Without one, they stay in memory.
    file: Option<Arc<SpillFile>>,
}

/// The rows that one thread has not handed in yet.
#[derive(Default)]
struct OpenPieces {
    pieces: HashMap<Origin, Vec<u8>>,
    bytes: usize,
}

impl OldRows {
    pub fn bytes_per_row(prefixes_per_row: usize) -> usize {
        ORIGIN_BYTES + fingerprints::entry_bytes(prefixes_per_row)
    }

    /// Returns `None` if the rows cannot be told apart by their positions. That is so after a join that multiplies
    /// rows, which gives several of them one origin.
    pub fn read(
        workspace: &Workspace,
        journal: &JournalRef,
        batch: BatchRows,
        prefixes_per_row: usize,
        file: Option<SpillFile>,
    ) -> Result<Option<OldRows>> {
        let row_bytes = OldRows::bytes_per_row(prefixes_per_row);
        let sorting = Sorting {
            workspace,
            row_bytes,
            file: file.map(Arc::new),
        };
        let pieces = sorting.scatter(journal, batch)?;
        if pieces.len() > Position::PAGES {
            return Ok(None);
        }
        let pages = sorting.assemble(pieces)?;
        Ok(pages.map(|pages| OldRows { pages, row_bytes }))
    }

    pub fn pages(&self) -> usize {
        self.pages.len()
    }

    /// The last page that starts at or before this line, or else the first page.
    pub fn page_near(&self, origin: Origin) -> usize {
        let pages_up_to_it = self.pages.partition_point(|page| page.first_line <= origin);
        pages_up_to_it.saturating_sub(1)
    }

    pub fn cursor(&self) -> Cursor<'_> {
        Cursor {
            rows: self,
            page: None,
            bytes: Cow::default(),
        }
    }
}

/// Reads rows, and holds on to the page that it has read last.
pub struct Cursor<'a> {
    rows: &'a OldRows,
    page: Option<usize>,
    bytes: Cow<'a, [u8]>,
}

impl Cursor<'_> {
    /// A page's rows, in the order of their slots. A page past the last has none.
    #[inline]
    pub fn page(
        &mut self,
        page: usize,
    ) -> Result<impl ExactSizeIterator<Item = OldRow<'_>> + DoubleEndedIterator> {
        self.turn_to(page)?;
        Ok(self.bytes.chunks_exact(self.rows.row_bytes).map(OldRow))
    }

    /// Returns `None` past the end of the position's page.
    #[inline]
    pub fn row(&mut self, position: Position) -> Result<Option<OldRow<'_>>> {
        self.turn_to(position.page())?;
        let start = position.slot() * self.rows.row_bytes;
        Ok(self
            .bytes
            .get(start..start + self.rows.row_bytes)
            .map(OldRow))
    }

    #[inline]
    fn turn_to(&mut self, page: usize) -> Result<()> {
        if self.page != Some(page) {
            self.bytes = match self.rows.pages.get(page) {
                Some(page) => page.rows.read()?,
                None => Cow::default(),
            };
            self.page = Some(page);
        }
        Ok(())
    }
}

impl Bytes {
    #[inline]
    fn read(&self) -> Result<Cow<'_, [u8]>> {
        match self {
            Bytes::InMemory(bytes) => Ok(Cow::Borrowed(bytes)),
            Bytes::Spilled(block) => block.read(),
        }
    }
}

impl Sorting<'_> {
    fn scatter(&self, journal: &JournalRef, batch: BatchRows) -> Result<Pieces> {
        let closed: Mutex<Pieces> = Mutex::default();
        let close = |open: &mut OpenPieces| -> Result<()> {
            for (first_line, piece) in std::mem::take(open).pieces {
                let piece = self.keep(piece)?;
                lock(&closed).entry(first_line).or_default().push(piece);
            }
            Ok(())
        };

        let mut workers =
            Vec::from_iter((0..self.workspace.threads).map(|_| OpenPieces::default()));
        batch.read(&mut workers, |open, origin, entry| {
            if ORIGIN_BYTES + entry.len() != self.row_bytes {
                return Err(damage(journal, "a fingerprint cannot be decoded"));
            }
            let first_line = Origin(origin.0 - origin.0 % LINES_PER_PAGE as u64);
            let piece = open.pieces.entry(first_line).or_default();
            piece.extend_from_slice(&origin.0.to_ne_bytes());
            piece.extend_from_slice(entry);

            // A row counts twice, because a vector that has grown may be half empty.
            open.bytes += 2 * self.row_bytes;
            if open.bytes > self.workspace.share() {
                close(open)?;
            }
            Ok(())
        })?;
        workers.iter_mut().try_for_each(close)?;
        Ok(std::mem::take(&mut *lock(&closed)))
    }

    /// Returns `None` if two rows have one origin.
    fn assemble(&self, pieces: Pieces) -> Result<Option<Vec<Page>>> {
        let with_lock = |(first_line, pieces)| (first_line, Mutex::new(pieces));
        let unsorted = Vec::from_iter(pieces.into_iter().map(with_lock));
        let mut by_worker = Vec::from_iter((0..self.workspace.threads).map(|_| Vec::new()));
        share_out(&mut by_worker, &unsorted, |pages, (first_line, pieces)| {
            let pieces = std::mem::take(&mut *lock(pieces));
            pages.push(self.page(*first_line, &pieces)?);
            Ok(())
        })?;

        let mut pages: Option<Vec<Page>> = by_worker.into_iter().flatten().collect();
        if let Some(pages) = &mut pages {
            pages.sort_unstable_by_key(|page| page.first_line);
        }
        Ok(pages)
    }

    fn page(&self, first_line: Origin, pieces: &[Bytes]) -> Result<Option<Page>> {
        let pieces: Vec<_> = pieces.iter().map(Bytes::read).collect::<Result<_>>()?;
        let mut rows = Vec::new();
        for piece in &pieces {
            rows.extend(piece.chunks_exact(self.row_bytes));
        }

        // The rows come in long sorted runs, which a stable sort makes use of.
        let origin = |row: &&[u8]| OldRow(row).origin();
        rows.sort_by_key(origin);
        if rows
            .array_windows()
            .any(|[one, next]| origin(one) == origin(next))
        {
            return Ok(None);
        }
        let rows = self.keep(rows.concat())?;
        Ok(Some(Page { first_line, rows }))
    }

    fn keep(&self, bytes: Vec<u8>) -> Result<Bytes> {
        Ok(match &self.file {
            Some(file) => Bytes::Spilled(Block::spill(&bytes, file.clone())?),
            None => Bytes::InMemory(bytes),
        })
    }
}
