//! The ledger: an entry for each load, import, undo, backfill, rebuild, close, erasure, purge and drop, with what it read and wrote.
//!
//! Each entry holds a hash of itself and of the one before it, so none can be changed unseen.
//! `store::ledger` reads and writes the entries.

mod chain;
mod closed_days;
mod closing;
mod coverage;
mod digest;
mod entries;
mod entry;
mod erasure;
mod excerpt;
mod habits;
mod id;
mod import;
mod input_record;
mod purge;

pub use chain::link;
pub use closed_days::{Baseline, Close, ClosedDays, closes, closes_of};
pub use closing::{ClosedChange, Closing};
pub use coverage::Coverage;
pub use digest::Digest;
pub use entries::{Ledger, Settlement};
pub use entry::{Action, Encoding, Entry, JournalRef, Restated, Retry};
pub use erasure::ErasureRecord;
pub use excerpt::Excerpt;
pub use habits::{ColumnHabits, Habits};
pub use id::LoadId;
pub use import::ImportRecord;
pub use input_record::{InputRecord, has_variables};
pub use purge::PurgeRecord;
