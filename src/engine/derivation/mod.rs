//! Derived *sources*, whose batches are the results of a query over the vault. Derived *tables*, such as dimensions, are
//! in [`derived`](super::derived). Derived *columns* are worked out from a line's other columns while it is read.
//!
//! | Part | Job |
//! |---|---|
//! | `plan` | Finds a source's next step. `commands/derive.rs` takes it, and loads each result as an ordinary snapshot. |
//! | `query` | Gives the source's rows at a date. |
//! | `forgetting` | Deletes its superseded batches after an erasure or a purge. |
//! | `withdrawal` | Takes all of its batches back before a rebuild. |

mod forgetting;
mod plan;
mod query;
mod withdrawal;

pub use forgetting::{forget, unreached};
pub use plan::{Plan, staleness};
pub use query::{check_reads, rows_at};
pub use withdrawal::withdraw_all;
