//! Fetching batches from the journal. Every header and block is checked against its digest, so
//! damage is an error and never a batch with fewer rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use super::batch_rows::{BatchRows, Part};
use super::block::{self, BlockWriter};
use super::header::{Header, damage, digest};
use super::moves::Moves;
use crate::error::Result;
use crate::ledger::JournalRef;
use crate::spill::{Block, BlockStore, Workspace, lock, share_out};
use crate::store::{self, Txn};

/// Says whether a row is of interest. Each thread has its own.
pub type RowTest<'t> = Box<dyn FnMut(&[u8]) -> Result<bool> + Send + 't>;

/// It keeps the chain that it has read last, since the next batch mostly has the same.
pub struct Reader<'a> {
    txn: &'a Txn,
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

pub fn read_header(txn: &Txn, journal: &JournalRef) -> Result<Header> {
    let Some(text) = store::journal::header(txn, journal)? else {
        return Err(damage(journal, "its header is gone"));
    };
    if digest(text.as_bytes()) != journal.sha256 {
        return Err(damage(journal, "its header was changed"));
    }

    serde_json::from_str(&text)
        .map_err(|error| damage(journal, "its header cannot be decoded").caused_by(error))
}

impl<'a> Reader<'a> {
    pub fn new(txn: &'a Txn, workspace: &'a Workspace) -> Self {
        Reader {
            txn,
            workspace,
            content: Content::Rows,
            parts: Vec::new(),
        }
    }

    pub(super) fn of_fingerprints(txn: &'a Txn, workspace: &'a Workspace) -> Self {
        Reader {
            content: Content::Fingerprints,
            ..Reader::new(txn, workspace)
        }
    }

    pub fn batch(&mut self, journal: &JournalRef) -> Result<BatchRows> {
        self.chain(journal, Ok)
    }

    /// The rows that are stored under this reference, without those of its base.
    pub fn own_rows(&self, journal: &JournalRef) -> Result<BatchRows> {
        let part = self.fetch(journal.clone(), &BlockStore::new(self.workspace))?;

        Ok(BatchRows::new(vec![Arc::new(part)]))
    }

    /// Only the rows of a batch that pass a test. A row is tested once for its whole chain, so all
    /// calls on one reader must test alike.
    pub fn some_of_batch<'t>(
        &mut self,
        journal: &JournalRef,
        new_test: impl Fn() -> RowTest<'t>,
    ) -> Result<BatchRows> {
        let workspace = self.workspace;

        self.chain(journal, |part| filtered(workspace, part, &new_test))
    }

    fn chain(
        &mut self,
        journal: &JournalRef,
        prepare: impl Fn(Part) -> Result<Part>,
    ) -> Result<BatchRows> {
        let _span = tracing::info_span!("read the journal", load = %journal.load_id).entered();
        let store = BlockStore::new(self.workspace);
        let known_before = self.parts.len();
        let mut chain = Vec::new();

        let mut next = Some(journal.clone());
        while let Some(journal) = next {
            let part = match self.parts.iter().find(|part| part.journal == journal) {
                Some(part) => part.clone(),
                None => {
                    let part = Arc::new(prepare(self.fetch(journal, &store)?)?);
                    self.parts.push(part.clone());
                    part
                }
            };

            next = part.header.base.as_ref().map(|base| base.journal.clone());
            chain.push(part);
        }
        chain.reverse();

        let is_another_chain = self.parts.len() == known_before + chain.len();
        if is_another_chain {
            self.parts.drain(..known_before);
        }
        Ok(BatchRows::new(chain))
    }

    pub(super) fn fetch(&self, journal: JournalRef, store: &BlockStore) -> Result<Part> {
        let header = read_header(self.txn, &journal)?;
        let count = header.block_digests().count();
        let end_of_rows = header.blocks.len();
        let end_of_fingerprints = count - usize::from(header.base.is_some());

        let numbers = match self.content {
            Content::Rows => 0..end_of_rows,
            Content::Fingerprints => end_of_rows..end_of_fingerprints,
        };
        let blocks = self.fetch_blocks(&journal, &header, numbers, store)?;
        let moves = self.fetch_blocks(&journal, &header, end_of_fingerprints..count, store)?;

        let mut part = Part {
            journal,
            header,
            blocks,
            moves: Moves::default(),
        };
        if let Some(block) = moves.first() {
            part.moves = Moves::decode(&block.read()?).map_err(|why| part.undecodable(why))?;
        }
        Ok(part)
    }

    fn fetch_blocks(
        &self,
        journal: &JournalRef,
        header: &Header,
        numbers: Range<usize>,
        store: &BlockStore,
    ) -> Result<Vec<Block>> {
        let digests: Vec<&str> = header.block_digests().collect();
        let mut found = BTreeMap::new();

        store::journal::blocks(self.txn, journal, numbers.clone(), |number, bytes| {
            if digests.get(number) == Some(&digest(bytes).as_str()) {
                found.insert(number, store.put(bytes.to_vec())?);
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
}

fn filtered<'t>(
    workspace: &Workspace,
    part: Part,
    new_test: &impl Fn() -> RowTest<'t>,
) -> Result<Part> {
    let store = BlockStore::new(workspace);
    let kept = Mutex::new(Vec::new());
    let mut tests: Vec<RowTest> = (0..workspace.threads).map(|_| new_test()).collect();

    share_out(&mut tests, &part.blocks, |test, block| {
        let bytes = block::decompress(&block.read()?).map_err(|why| part.undecodable(why))?;

        let mut writer = BlockWriter::default();
        for (origin, row) in block::rows(&bytes).map_err(|why| part.undecodable(why))? {
            if test(row)? {
                writer.push(origin, row);
            }
        }

        if let Some(frame) = writer.finish() {
            lock(&kept).push(store.put(frame)?);
        }
        Ok(())
    })?;

    let blocks = std::mem::take(&mut *lock(&kept));
    Ok(Part { blocks, ..part })
}
