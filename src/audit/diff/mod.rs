//! What one load, or the time between two instants, added, removed and changed.
//!
//! `question` works out which two states to compare, and `lines` words the rows that differ.

mod lines;
mod question;

pub use question::{Diff, diff};
