//! Restating: the one way in which history changes.
//!
//! A late batch, a correction, an undo, a table that has missed loads, a rebuild and an erasure all come to the
//! same three steps:
//!
//! 1. Find the affected keys of each table: `revise` for a change to the batches, and `fill` for a
//!    change to the model.
//! 2. `rewind`: remove those keys' rows from a load date on.
//! 3. `replay`: take the journal's batches from that date on through the ordinary pipeline, for
//!    those keys alone.
//!
//! [`rules::restatement`](crate::rules::restatement) says which batches those are.

mod fill;
mod journal_files;
mod replay;
mod revise;
mod rewind;

pub use fill::{CaughtUp, Fill, catch_up, entry_for, fill, has_tables_to_catch_up};
pub use journal_files::{Journaled, OldLoad};
pub use replay::{Replay, TableReplay, conversion, conversion_of};
pub use revise::{Revising, chained_sources, must_restate_all};
pub use rewind::rewind;
