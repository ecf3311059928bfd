//! Telling whether a file is one that the ledger has, with as little reading as possible.

use crate::error::Result;
use crate::ledger::{InputRecord, Ledger};

/// Adds a file's digest to its record, unless the ledger has no file of its length. `hash` reads
/// the file, and is called only if the ledger does not know the digest.
pub fn identify(
    file: InputRecord,
    ledger: &Ledger,
    hash: impl FnOnce() -> Result<String>,
) -> Result<InputRecord> {
    let loaded = ledger.entries.iter().flat_map(|entry| &entry.inputs);
    let retried = ledger.retries.iter().flat_map(|retry| &retry.inputs);
    let mut of_its_length = loaded
        .chain(retried)
        .filter(|known| known.bytes.is_some() && known.bytes == file.bytes);

    let sha256 = match of_its_length
        .clone()
        .find(|known| file.is_untouched_since(known))
    {
        Some(known) => known.sha256.clone(),
        None if of_its_length.next().is_some() => Some(hash()?),
        None => None,
    };

    Ok(InputRecord { sha256, ..file })
}
