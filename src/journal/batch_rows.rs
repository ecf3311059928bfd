//! The rows of one batch, put together from its chain.

use std::sync::Arc;

use super::block;
use super::header::Header;
use super::moves::Moves;
use crate::error::Result;
use crate::index::Origin;
use crate::ledger::JournalRef;
use crate::spill::{Block, share_out};

/// What the journal has under one reference, fetched and checked.
pub struct Part {
    pub journal: JournalRef,
    pub header: Header,
    pub blocks: Vec<Block>,
    /// Where the rows of its base stand now. A full copy has no moves.
    pub moves: Moves,
}

pub struct BatchRows {
    /// The full copy first, and the batch's own part last.
    chain: Vec<Arc<Part>>,
}

impl BatchRows {
    pub(super) fn new(chain: Vec<Arc<Part>>) -> Self {
        BatchRows { chain }
    }

    pub(super) fn runs_of_moves(&self) -> usize {
        self.chain.iter().map(|part| part.moves.runs()).sum()
    }

    /// Gives each row to one of the workers, in any order. Each worker gets a thread.
    pub fn read<W: Send>(
        &self,
        workers: &mut [W],
        each: impl Fn(&mut W, Origin, &[u8]) -> Result<()> + Sync,
    ) -> Result<()> {
        let mut blocks = Vec::new();
        for (position, part) in self.chain.iter().enumerate() {
            blocks.extend(part.blocks.iter().map(|block| (position, block)));
        }

        share_out(workers, &blocks, |worker, &(position, block)| {
            let part = &self.chain[position];
            let bytes = block::decompress(&block.read()?).map_err(|why| why.of(&part.journal))?;
            let rows = block::rows(&bytes).map_err(|why| why.of(&part.journal))?;

            let mut origins: Vec<_> = rows.iter().map(|&(origin, _)| Some(origin)).collect();
            for later in &self.chain[position + 1..] {
                later.moves.apply(&mut origins);
            }

            for (origin, (_, row)) in origins.into_iter().zip(rows) {
                if let Some(origin) = origin {
                    each(worker, origin, row)?;
                }
            }
            Ok(())
        })
    }
}
