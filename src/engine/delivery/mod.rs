//! From a request to a batch that is to be loaded: finding and opening its inputs, and asking
//! [`rules::settlement`](crate::rules::settlement) what becomes of it.

mod coverage;
mod files;
mod identity;
pub(super) mod pending;
mod queries;
mod session;
pub(super) mod settle;

pub use coverage::coverage;
pub use files::{OpenBatch, open};
pub use queries::run_queries;
pub(super) use session::{Ending, Session};
