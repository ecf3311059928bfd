//! The statements behind the auditor's questions. They only read.

pub mod against;
pub mod balance;
pub mod checks;
pub mod closed;
pub(super) mod columns;
pub mod diff;
pub mod export;
pub(super) mod expression;
pub mod history;
mod sight;
pub(super) mod summarised;
mod sums;
pub mod term;
pub mod terms;

pub use sight::{Sight, StandIns};
