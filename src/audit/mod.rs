//! The auditor's questions, answered in business keys. Each reads one snapshot of the vault, and
//! writes nothing.
//!
//! A file here checks a question and shapes its answer. The statement behind it is built by the
//! file of the same name in `store::answers`.

pub mod against;
mod arguments;
pub mod balance;
mod basis;
mod caveats;
pub mod closes;
pub mod dbt;
pub mod diff;
pub mod export;

mod erased;
pub mod history;
mod known_at;
pub mod report;
pub mod started;
mod totals;
pub mod verify;
