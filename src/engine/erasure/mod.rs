//! Taking erased people's values out of all that the vault has stored.
//!
//! | Part | Job |
//! |---|---|
//! | `request` | Whom it is about. |
//! | `batches` | Finds their rows in the journal, and rewrites those. |
//! | `unjournaled` | Does the same for the stored rows of loads that have no journal. |
//! | `tables` | Restates the raw tables from the rewritten journal. |
//! | `old_rows` | Scrubs what restatements have kept. |
//! | `bad_rows` | Scrubs `quarantine` and `refusals`. |
//! | `traces` | What those steps tell one another. |

pub mod bad_rows;
pub mod batches;
pub mod old_rows;
mod request;
pub mod tables;
mod traces;
pub mod unjournaled;

pub use request::{Erasure, People};
pub use traces::{Erasing, Traces};
