//! The ledger: an entry for each load, undo and backfill, with what it read and wrote.
//!
//! Each entry holds a hash of itself and of the one before it, so none can be changed unseen.
//! `store::ledger` reads and writes the entries.

mod coverage;
mod entries;
mod entry;
mod input_record;

pub use coverage::Coverage;
pub use entries::{Ledger, Settlement};
pub use entry::{Action, Digest, Entry, LoadId, Retry};
pub use input_record::InputRecord;
