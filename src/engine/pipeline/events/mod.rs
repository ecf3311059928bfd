//! The part of staging that only a change stream has.
//!
//! An event means nothing by itself: it may be stale, or lack values, and what it ends depends on the
//! events around it. So `collected` only files the events by their row of the source. Then `sequence`
//! puts each row's events into order, `filling` finds what they leave out, and `event_stager`
//! stages them. The rows that they touch are the batch's coverage, which `fetch` goes by.

mod collected;
mod event_stager;
mod filling;
mod last_values;
mod sequence;

pub use collected::{CollectedEvents, EventCollector};
pub use sequence::stage_events;
