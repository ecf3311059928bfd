//! The rows of a PIT or bridge at one instant.

mod queries;
mod table;
mod template;

pub use table::{build, is_right, remove, stored};
