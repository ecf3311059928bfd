//! The way of one batch's rows to the tables.
//!
//! 1. `stage` reads the lines, and hashes each for the tables that it feeds.
//! 2. `fetch` reads the stored rows that the batch must be compared with.
//! 3. `compare` gives each key's staged and stored rows to the rules.
//! 4. `apply` writes the changes that they decide on.
//!
//! `write` runs steps 2 to 4 for one table after the other. For a batch that changes the past,
//! `trial` takes the place of step 4, and only notes the keys that would change.
//!
//! A change stream's `events` are put into order between reading and hashing.
//!
//! `shortcut` leaves out the keys that are as they were in the snapshot before.
//!
//! Between the steps, rows wait in [`Partitions`](crate::spill::Partitions), in the form of [`rows`](super::rows).
//!
//! All of it happens inside a transaction that the caller ends.

mod apply;
mod census;
mod compare;
mod context;
mod deferred;
mod events;
mod fetch;
mod findings;
mod guards;
mod later_files;
mod line_stager;
mod rejected;
mod row_stager;
mod scope_filter;
mod set_aside;
mod shortcut;
mod shrink_guard;
mod stage;
mod staged_batch;
mod stale_rows;
mod statistics;
mod stored_rows;
mod table_writer;
mod touched;
mod trial;
mod unchanged_lines;
mod write;

pub use context::{Guards, LoadContext, Purpose};
pub use fetch::keys_covered_by_events;
pub use later_files::LaterFiles;
pub use scope_filter::Narrowing;
pub use set_aside::{Ground, SetAsideLine};
pub use stage::stage;
pub use staged_batch::StagedBatch;
pub(super) use write::{Accepted, try_out, write};
