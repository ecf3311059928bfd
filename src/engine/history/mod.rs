//! The function that the tables must equal: every row that some groups should have, worked out from
//! the journal, with no look at the tables.
//!
//! It takes three steps, and [`history`] leads through them:
//!
//! 1. `stage` reads each row of the journal once, and files a *mention* of it under its group in each
//!    table. A mention lasts for a run of batches, since a snapshot mostly repeats the one before it.
//! 2. A change stream's events are first filed by their row of the source. `streams` puts each row's
//!    events into order across all batches, fills them, and files the mentions that they come to.
//! 3. `group` takes one group's mentions, and asks the ordinary rules at each batch that can change it.
//!
//! `batches` prepares what those steps must know of each batch. `naming` finds which groups and
//! which rows of a stream belong together, so that a small correction follows only a few.

mod batches;
mod compute;
mod findings;
mod found_events;
mod group;
mod key_state;
mod mention;
mod naming;
mod request;
mod stage;
mod streams;
#[cfg(test)]
mod tests;
mod timeline;

pub use compute::{History, history};
pub use found_events::FoundEvents;
pub use naming::{Lines, Named, named_by};
pub use request::{Request, StandingBatch, WantedTable};
