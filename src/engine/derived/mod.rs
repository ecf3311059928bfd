//! Derived *tables*: keeping dimensions, PITs, bridges and summaries in step with the raw vault. Derived *sources*, whose
//! batches a query gives, are in [`derivation`](super::derivation).
//!
//! Each table is a function of the raw vault, and is computed anew only where the raw vault has changed: a
//! dimension for the changed keys, a PIT or bridge from the changed instant on, and a summary for the changed loads.

mod dimension;
mod dimension_differences;
mod dimension_history;
mod first_rows;
mod instants;
mod upkeep;

pub use dimension::drifted_keys;
pub use first_rows::{FirstRowWriter, FirstRows};
pub use instants::due_instants;
pub use upkeep::build_first;
pub(super) use upkeep::{follow, rebuild};
