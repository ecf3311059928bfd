//! What the ledger says of an import.

use serde::{Deserialize, Serialize};

use crate::value::Ldts;

/// An import is a load with no batch. Its entry has the load date of its last row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportRecord {
    /// The table that it is for. The hubs and links above that get only keys.
    pub table: String,
    /// The load date of its first row.
    pub from: Ldts,
}
