//! Telling whether a file is one that the ledger has, with as little reading as possible.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::ledger::{InputRecord, Ledger};

/// The files of a ledger's loads and retries.
pub struct KnownFiles<'a> {
    by_path: HashMap<&'a str, Vec<&'a InputRecord>>,
    lengths: HashSet<u64>,
}

impl<'a> KnownFiles<'a> {
    /// `hashed` are files that an earlier run has hashed, and found unchanged.
    pub fn of(ledger: &'a Ledger, hashed: &'a [InputRecord]) -> Self {
        let loaded = ledger.entries.iter().flat_map(|entry| &entry.inputs);
        let retried = ledger.retries.iter().flat_map(|retry| &retry.inputs);
        let mut known = KnownFiles {
            by_path: HashMap::new(),
            lengths: HashSet::new(),
        };

        for record in loaded.chain(retried).chain(hashed) {
            known.lengths.extend(record.bytes);
            if let Some(path) = &record.file {
                known.by_path.entry(path).or_default().push(record);
            }
        }
        known
    }

    /// Adds a file's digest to its record, unless the ledger has no file of its length. `hash` reads
    /// the file, and is called only if the ledger does not know the digest.
    pub fn identify(
        &self,
        file: InputRecord,
        hash: impl FnOnce() -> Result<String>,
    ) -> Result<InputRecord> {
        let of_its_path = file.file.as_deref().and_then(|path| self.by_path.get(path));
        let untouched = of_its_path
            .into_iter()
            .flatten()
            .find(|known| file.is_untouched_since(known));
        let has_known_length = file
            .bytes
            .is_some_and(|bytes| self.lengths.contains(&bytes));

        let sha256 = match untouched {
            Some(known) => known.sha256.clone(),
            None if has_known_length => Some(hash()?),
            None => None,
        };

        Ok(InputRecord { sha256, ..file })
    }
}
