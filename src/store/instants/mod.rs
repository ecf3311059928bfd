//! The rows of a PIT or bridge at one instant.

mod queries;
mod table;
mod template;

pub use table::{build, build_keys, copy, count, is_right, remove, remove_keys, stored};
