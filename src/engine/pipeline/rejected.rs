//! Rows that were found to contradict others, and are to be quarantined.

use std::collections::HashMap;
use std::sync::Arc;

use crate::error::Result;
use crate::index::Origin;
use crate::spill::{Block, SpillFile};

/// Every row of a batch may be among them, so their reasons wait in a temporary file.
#[derive(Default)]
pub struct RejectedRows {
    reasons: HashMap<Origin, Block>,
    file: Option<Arc<SpillFile>>,
}

impl RejectedRows {
    pub fn add(&mut self, origin: Origin, reason: &str) -> Result<()> {
        let file = match &self.file {
            Some(file) => file.clone(),
            None => self.file.insert(Arc::new(SpillFile::new()?)).clone(),
        };

        self.reasons
            .insert(origin, Block::spill(reason.as_bytes(), file)?);
        Ok(())
    }

    pub fn merge(&mut self, other: RejectedRows) {
        self.reasons.extend(other.reasons);
    }

    #[inline]
    pub fn reason(&self, origin: Origin) -> Result<Option<String>> {
        if self.reasons.is_empty() {
            return Ok(None);
        }

        match self.reasons.get(&origin) {
            Some(reason) => Ok(Some(String::from_utf8_lossy(&reason.read()?).into())),
            None => Ok(None),
        }
    }

    pub fn are_all_in(&self, other: &RejectedRows) -> bool {
        self.reasons
            .keys()
            .all(|origin| other.reasons.contains_key(origin))
    }
}
