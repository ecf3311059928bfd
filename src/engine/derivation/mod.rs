//! Derived sources, whose batches are the results of a query over the vault.
//!
//! `plan` reads what one lacks, `query` gives its rows at a date, and `forgetting` deletes its superseded batches.
//! `withdrawal` clears the way for a rebuild.
//! `commands/derive.rs` takes the steps, and loads each result as an ordinary snapshot.

mod forgetting;
mod plan;
mod query;
mod withdrawal;

pub use forgetting::{forget, unreached};
pub use plan::{Plan, staleness};
pub use query::{check_reads, rows_at};
pub use withdrawal::withdraw_all;
