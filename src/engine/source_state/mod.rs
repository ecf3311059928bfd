//! The rows that a source's batches add up to. `export` shows them, and a purge keeps them.
//!
//! The rules of coverage, order and events are those of a load. What makes two rows versions of one is the
//! source's `identity`, and two checks refuse a state that depends on a guess at that.
//!
//! `batches` leads: `collector` files each batch's lines as `mentions` of the source's rows, and
//! `standing` adds up the mentions of each row.

mod batches;
mod collector;
mod ended_versions;
mod identity;
mod mentions;
mod quarantined_keys;
mod standing;
pub mod tables;

pub use batches::SourceState;
pub use identity::check_was_the_same;
