//! PostgreSQL as a source.

mod expression;
mod plan;
mod snapshot;

pub use snapshot::{Snapshot, query_within};
