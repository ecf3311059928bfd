//! The statements behind the auditor's questions. They only read.

pub mod against;
pub mod balance;
pub mod checks;
pub mod closed;
mod columns;

pub mod diff;
pub mod export;
mod expression;
pub mod history;
mod sight;
pub mod terms;

pub use sight::{Sight, StandIns};
