//! Blocks of bytes that wait in memory while there is room, and else in a temporary file.

use std::sync::{Arc, Mutex};

use super::block::{Block, SpillFile};
use super::budget::Budget;
use super::threads::lock;
use super::workspace::Workspace;
use crate::error::Result;

pub struct BlockStore {
    budget: Budget,
    /// It is made when the first block needs it.
    file: Mutex<Option<Arc<SpillFile>>>,
}

impl BlockStore {
    pub fn new(workspace: &Workspace) -> Self {
        BlockStore {
            budget: workspace.budget.clone(),
            file: Mutex::default(),
        }
    }

    pub fn put(&self, mut bytes: Vec<u8>) -> Result<Block> {
        if let Some(kept) = self.budget.keep(&mut bytes) {
            return Ok(Block::Kept(kept));
        }

        Block::spill(&bytes, self.file()?)
    }

    fn file(&self) -> Result<Arc<SpillFile>> {
        let mut slot = lock(&self.file);

        match &*slot {
            Some(file) => Ok(file.clone()),
            None => Ok(slot.insert(Arc::new(SpillFile::new()?)).clone()),
        }
    }
}
