//! Fetching batches from the journal. Every header and block is checked against its digest, so
//! damage is an error and never a batch with fewer rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::batch_rows::{BatchRows, Part};
use super::header::{Header, damage, digest};
use super::moves::Moves;
use crate::error::Result;
use crate::ledger::JournalRef;
use crate::spill::{Block, BlockStore, Workspace};
use crate::store::journal::JournalStore;

/// Reads batches. It keeps the chain that it has read last, since the next batch mostly has the same.
pub struct Reader<'a> {
    store: &'a dyn JournalStore,
    workspace: &'a Workspace,
    content: Content,
    parts: Vec<Arc<Part>>,
}

/// Which of a batch's blocks a reader reads. Both kinds have an entry for each row.
#[derive(Clone, Copy)]
enum Content {
    Rows,
    Fingerprints,
}

pub fn read_header(store: &dyn JournalStore, journal: &JournalRef) -> Result<Header> {
    let Some(text) = store.header(journal)? else {
        return Err(damage(journal, "its header is gone"));
    };
    if digest(text.as_bytes()) != journal.sha256 {
        return Err(damage(journal, "its header was changed"));
    }

    serde_json::from_str(&text)
        .map_err(|error| damage(journal, "its header cannot be decoded").caused_by(error))
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a dyn JournalStore, workspace: &'a Workspace) -> Self {
        Reader {
            store,
            workspace,
            content: Content::Rows,
            parts: Vec::new(),
        }
    }

    pub(super) fn of_fingerprints(store: &'a dyn JournalStore, workspace: &'a Workspace) -> Self {
        Reader {
            content: Content::Fingerprints,
            ..Reader::new(store, workspace)
        }
    }

    /// The rows that are stored under this reference, without those of its base.
    pub fn without_base(&self, journal: &JournalRef) -> Result<BatchRows> {
        let part = self.fetch(journal.clone(), &BlockStore::new(self.workspace))?;

        Ok(BatchRows::new(vec![Arc::new(part)]))
    }

    pub fn batch(&mut self, journal: &JournalRef) -> Result<BatchRows> {
        let _span = tracing::info_span!("read the journal", load = %journal.load_id).entered();
        let store = BlockStore::new(self.workspace);
        let known_before = self.parts.len();
        let mut chain = Vec::new();

        let mut next = Some(journal.clone());
        while let Some(journal) = next {
            let part = match self.parts.iter().find(|part| part.journal == journal) {
                Some(part) => part.clone(),
                None => {
                    let part = Arc::new(self.fetch(journal, &store)?);
                    self.parts.push(part.clone());
                    part
                }
            };

            next = part.header.base.as_ref().map(|base| base.journal.clone());
            chain.push(part);
        }
        chain.reverse();

        // If the batch shares no part with those before it, their parts are no longer kept.
        let is_another_chain = self.parts.len() == known_before + chain.len();
        if is_another_chain {
            self.parts.drain(..known_before);
        }
        Ok(BatchRows::new(chain))
    }

    pub(super) fn fetch(&self, journal: JournalRef, store: &BlockStore) -> Result<Part> {
        let header = read_header(self.store, &journal)?;
        let numbers = match self.content {
            Content::Rows => 0..header.blocks.len(),
            Content::Fingerprints => header.blocks.len()..header.moves_block().start,
        };

        let blocks = fetch_blocks(self.store, &journal, &header, numbers, store)?;
        let moves = fetch_blocks(self.store, &journal, &header, header.moves_block(), store)?;
        Ok(Part {
            moves: decode_moves(&journal, moves.first())?,
            journal,
            header,
            blocks,
        })
    }
}

/// A full copy has no block of moves.
pub(super) fn decode_moves(journal: &JournalRef, block: Option<&Block>) -> Result<Moves> {
    match block {
        Some(block) => Moves::decode(&block.read()?).map_err(|why| why.of(journal)),
        None => Ok(Moves::default()),
    }
}

pub(super) fn fetch_blocks(
    store: &dyn JournalStore,
    journal: &JournalRef,
    header: &Header,
    numbers: Range<usize>,
    into: &BlockStore,
) -> Result<Vec<Block>> {
    let digests: Vec<&str> = header.block_digests().collect();
    let mut found = BTreeMap::new();
    store.blocks(journal, numbers.clone(), &mut |number, bytes| {
        if digests.get(number) == Some(&digest(bytes).as_str()) {
            found.insert(number, into.put(bytes.to_vec())?);
        }
        Ok(())
    })?;

    let block = |number| {
        found
            .remove(&number)
            .ok_or_else(|| damage(journal, &format!("block {number} is gone or was changed")))
    };
    numbers.map(block).collect()
}
