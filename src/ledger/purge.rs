//! What the ledger says of a purge.

use serde::{Deserialize, Serialize};

use super::digest::Digest;
use super::id::LoadId;
use crate::value::Ldts;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PurgeRecord {
    pub before: Ldts,
    /// Each source's last load before that date. It stands for all earlier ones.
    pub kept: Vec<LoadId>,
    /// How it has changed the digests of earlier entries' `restated_rows`.
    pub old_rows: Vec<Digest>,
}
