//! Replacing some rows of a stored batch. Only an erasure and a purge do that.

use std::collections::HashMap;
use std::sync::Mutex;

use super::batch_rows::Part;
use super::block::{self, BlockWriter};
use super::header::{Header, digest, save};
use super::reader::{Reader, read_header};
use crate::error::Result;
use crate::ledger::JournalRef;
use crate::spill::{Block, BlockStore, Workspace, lock, share_out};
use crate::store::{self, Txn};

/// For the bytes of each row that is to go, those that take their place.
pub type Replacements = HashMap<Vec<u8>, Vec<u8>>;

/// Stores the batch anew, unless neither its rows nor its base have changed. `rewritten` has the
/// batches that were stored anew before it.
pub fn rewrite(
    txn: &Txn,
    workspace: &Workspace,
    journal: &JournalRef,
    replacements: &Replacements,
    rewritten: &[JournalRef],
) -> Result<Option<JournalRef>> {
    let mut header = read_header(txn, journal)?;
    let base = header.base.as_ref();
    let new_base = base.and_then(|base| {
        rewritten
            .iter()
            .find(|journal| journal.is_version_of(&base.journal))
    });
    if replacements.is_empty() && new_base.is_none() {
        return Ok(None);
    }

    let store = BlockStore::new(workspace);
    let part = Reader::new(txn, workspace).fetch(journal.clone(), &store)?;
    let mut blocks = Vec::new();
    header.blocks.clear();
    for (digest, block) in replace_rows(workspace, &part, replacements)? {
        header.blocks.push(digest);
        blocks.push(block);
    }

    // The fingerprints go, because they are plain hashes of the old rows. The next snapshot does
    // without them.
    header.fingerprints = None;

    if let Some(base) = &mut header.base {
        let moves = part.moves.encode();
        base.moves = digest(&moves);
        blocks.push(store.put(moves)?);

        if let Some(new_base) = new_base {
            base.journal = new_base.clone();
        }
    }

    store::journal::remove(txn, journal)?;
    save(txn, journal.load_id, journal.written_by, &header, &blocks).map(Some)
}

/// A batch with all of its rows, so that it needs no base.
pub struct FullCopy {
    journal: JournalRef,
    header: Header,
    blocks: Vec<Block>,
}

impl FullCopy {
    pub fn read(txn: &Txn, workspace: &Workspace, journal: &JournalRef) -> Result<FullCopy> {
        let store = BlockStore::new(workspace);
        let mut blocks = Vec::new();
        let mut header = Header {
            blocks: Vec::new(),
            fingerprints: None,
            base: None,
            ..read_header(txn, journal)?
        };

        let mut close = |writer: &mut BlockWriter| -> Result<()> {
            if let Some(frame) = writer.finish() {
                header.blocks.push(digest(&frame));
                blocks.push(store.put(frame)?);
            }
            Ok(())
        };
        let mut workers = [(BlockWriter::default(), &mut close)];
        Reader::new(txn, workspace).batch(journal)?.read(
            &mut workers,
            |(writer, close), origin, row| {
                writer.push(origin, row);
                if writer.is_full() {
                    close(writer)
                } else {
                    Ok(())
                }
            },
        )?;
        let [(mut writer, close)] = workers;
        close(&mut writer)?;

        Ok(FullCopy {
            journal: journal.clone(),
            header,
            blocks,
        })
    }

    /// Takes the place of the stored batch.
    pub fn save(&self, txn: &Txn) -> Result<JournalRef> {
        store::journal::remove(txn, &self.journal)?;
        save(
            txn,
            self.journal.load_id,
            self.journal.written_by,
            &self.header,
            &self.blocks,
        )
    }
}

/// The new blocks, each with its digest.
fn replace_rows(
    workspace: &Workspace,
    part: &Part,
    replacements: &Replacements,
) -> Result<Vec<(String, Block)>> {
    let store = BlockStore::new(workspace);
    let blocks = Mutex::new(Vec::new());
    let mut writers: Vec<BlockWriter> = (0..workspace.threads)
        .map(|_| BlockWriter::default())
        .collect();

    share_out(&mut writers, &part.blocks, |writer, block| {
        let bytes = block::decompress(&block.read()?).map_err(|why| why.of(&part.journal))?;

        for (origin, row) in block::rows(&bytes).map_err(|why| why.of(&part.journal))? {
            writer.push(origin, replacements.get(row).map_or(row, Vec::as_slice));
        }

        if let Some(frame) = writer.finish() {
            let block = (digest(&frame), store.put(frame)?);
            lock(&blocks).push(block);
        }
        Ok(())
    })?;

    Ok(std::mem::take(&mut *lock(&blocks)))
}
