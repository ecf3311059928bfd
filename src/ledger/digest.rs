//! How an entry vouches for a table's rows.

use serde::{Deserialize, Serialize};

use super::id::LoadId;
use crate::hash::Tally;

/// What an entry added to those rows of one table that carry one load's number. Rows that it
/// removed count as negative.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub table: String,
    pub load_id: LoadId,
    pub tally: Tally,
}

impl Digest {
    /// Says that a rebuild has emptied the table, so that all earlier digests of it are void.
    pub fn of_emptying(table: &str) -> Digest {
        Digest {
            table: table.into(),
            load_id: LoadId::default(),
            tally: Tally::default(),
        }
    }

    pub fn is_of_emptying(&self) -> bool {
        self.load_id == LoadId::default()
    }
}
