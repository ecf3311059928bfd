//! What becomes of a delivery.
//!
//! A delivery is the files, or the query's result, that are offered as one batch. Each is settled
//! once: it is loaded, or skipped as a retry of a load. Both are recorded, and an undo marks the
//! load and its retries as undone. [`settle`] is the only place that decides.

mod by_clock;
mod by_date;
mod correction;
mod offer;
mod series;
mod settle;
mod several_inputs;
#[cfg(test)]
mod tests;
mod verdict;

pub use by_date::objection_to_dates;
pub use correction::load_of_same_files;
pub use offer::{Asker, Content, Dating, Offer, loads_each_file_alone, loads_each_file_once};
pub use series::{later_loads, put_full_load_first};
pub use settle::{can_be_loaded_again, clock_date, objection_to_lateness, settle};
pub use several_inputs::{FileFate, fates_of_files};
pub use verdict::{Objection, Verdict};
