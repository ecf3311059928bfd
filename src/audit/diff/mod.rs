//! What one load, or the time between two instants, added, removed and changed.
//!
//! `answer` works out which states to compare, `lines` words the rows that differ, and `selection` chooses among those.

mod answer;
mod lines;
mod question;
mod selection;

pub use answer::diff;
pub use question::{Change, Diff};
