//! What the ledger says of an erasure. It does not say whose values those were.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use crate::error::count;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ErasureRecord {
    pub hub: String,
    pub keys: u64,
    /// The keys were taken off the list, so that later batches keep their values.
    pub is_lifted: bool,
    /// How it has changed the digests of earlier entries' `restated_rows`.
    pub old_rows: Vec<Digest>,
}

impl ErasureRecord {
    /// For a message: `an erasure for 2 keys of customer`.
    pub fn describe(&self) -> String {
        let what = if self.is_lifted {
            "the end of an erasure"
        } else {
            "an erasure"
        };

        format!("{what} for {} of {}", count(self.keys, "key"), self.hub)
    }
}
