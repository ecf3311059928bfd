//! The user's own statements: a source's query, and `rawvault sql`.

mod expression;
mod plan;
mod protocol;
mod script;
mod source;

pub use script::run;
pub use source::{Argument, Snapshot, timed_out};
