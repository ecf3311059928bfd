//! The statements behind the auditor's questions. They only read.

pub mod against;
pub mod balance;
pub mod checks;
mod columns;
pub mod diff;
pub mod export;
pub mod expression;
pub mod history;
