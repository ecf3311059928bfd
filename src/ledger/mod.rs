//! The ledger: an entry for each load, undo, backfill, rebuild and close, with what it read and wrote.
//!
//! Each entry holds a hash of itself and of the one before it, so none can be changed unseen.
//! `store::ledger` reads and writes the entries.

mod chain;
mod closing;
mod coverage;
mod entries;
mod entry;
mod habits;
mod input_record;

pub use chain::link;
pub use closing::{ClosedChange, Closing};
pub use coverage::Coverage;
pub use entries::{Ledger, Settlement};
pub use entry::{Action, Digest, Encoding, Entry, JournalRef, LoadId, Restated, Retry};
pub use habits::{ColumnHabits, Habits};
pub use input_record::InputRecord;
