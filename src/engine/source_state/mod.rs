//! The rows that a source's batches add up to. `export` shows them, and a purge keeps them.
//!
//! The rules of coverage, order and events are those of a load. What makes two rows versions of one is the
//! source's `identity`, and two checks refuse a state that depends on a guess at that.

mod batches;
mod ended_versions;
mod identity;
mod quarantined_keys;
pub mod tables;

pub use batches::SourceState;
pub use identity::check_was_the_same;
