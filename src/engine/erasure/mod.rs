//! Taking erased people's values out of all that the vault has stored.
//!
//! | Part | Job |
//! |---|---|
//! | `request` | Whom it is about. |
//! | `batches` | Finds their rows in the journal, and rewrites those. |
//! | `given` | Does the same in given history. |
//! | `leftovers` | Reaches what has left the model, or names it. |
//! | `tables` | Restates the raw tables from the rewritten journal. |
//! | `old_rows` | Scrubs what restatements have kept. |
//! | `personal_columns` | Which columns of those old rows are personal. |
//! | `bad_rows` | Scrubs `quarantine` and `refusals`. |
//! | `traces` | What those steps tell one another. |

pub mod bad_rows;
pub mod batches;
pub mod given;
pub mod leftovers;
pub mod old_rows;
mod personal_columns;
mod request;
pub mod tables;
mod traces;

pub use request::{Erasure, People};
pub use traces::{Erasing, Traces};
