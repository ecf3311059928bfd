//! The rows of the tables `loads` and `retries`.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::coverage::Coverage;
use super::input_record::InputRecord;
use crate::hash::{Tally, sha256};
use crate::value::Ldts;

/// The number of a ledger entry. Each row of the vault has that of the load which brought it.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct LoadId(pub i64);

impl fmt::Display for LoadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    #[default]
    Load,
    Undo,
    Backfill,
}

/// A row of the table `loads`. The chain hashes its JSON, so its fields and their order are part of
/// the vault's format.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Entry {
    pub load_id: LoadId,
    /// Its place in the chain, which is the order of commits.
    pub position: i64,
    pub action: Action,
    pub undoes: Option<LoadId>,
    pub source: String,
    pub ldts: Ldts,
    pub rsrc: String,
    pub inputs: Vec<InputRecord>,
    /// A digest of the rows as they were read. Their order does not count.
    pub content: String,
    #[serde(rename = "reach")]
    pub coverage: Coverage,
    /// The scopes that it covered, each as 16 hex digits, sorted. Without `scope` it covered all.
    pub scopes: Option<String>,
    pub rows_read: u64,
    pub rows_skipped: u64,
    pub rows_quarantined: u64,
    /// Rows by table, for every table that it fed.
    pub written: BTreeMap<String, i64>,
    pub digests: Vec<Digest>,
    pub started_at: Ldts,
    pub duration_ms: u64,
    /// Its link in the chain.
    pub chain: String,
}

/// What an entry added to those rows of one table that carry one load's number. Rows that it
/// removed count as negative.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Digest {
    pub table: String,
    pub load_id: LoadId,
    pub tally: Tally,
}

/// A row of the table `retries`: files that were skipped because they repeat a load.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Retry {
    pub retry_id: i64,
    pub load_id: LoadId,
    /// That of the ledger's newest entry at the time.
    pub position: i64,
    pub inputs: Vec<InputRecord>,
}

impl Entry {
    /// What its `chain` must be, if the entry before it has `previous`.
    pub fn link(&self, previous: &str) -> String {
        let linked = Entry {
            chain: previous.into(),
            ..self.clone()
        };
        let json = serde_json::to_vec(&linked).expect("an entry is valid JSON");

        hex::encode(sha256(&json))
    }

    /// The paths of its files.
    pub fn files(&self) -> Vec<String> {
        let inputs = self.inputs.iter();

        inputs.filter_map(|input| input.file.clone()).collect()
    }

    /// Whether it came from files with the same bytes as these inputs.
    pub fn has_same_files(&self, inputs: &[InputRecord]) -> bool {
        match (file_digests(&self.inputs), file_digests(inputs)) {
            (Some(own), Some(theirs)) => !own.is_empty() && own == theirs,
            _ => false,
        }
    }
}

/// Each input's name and digest, sorted. A query has no digest, and then there are none.
fn file_digests(inputs: &[InputRecord]) -> Option<Vec<(&str, &str)>> {
    let mut digests = Vec::new();

    for input in inputs {
        digests.push((input.input.as_str(), input.sha256.as_deref()?));
    }

    digests.sort_unstable();
    Some(digests)
}
