//! The paths in a model, with their `${VARIABLE}`, `{ldts}` and `*`, and the files that they find.

mod file_pattern;
mod found;
mod naming;
mod syntax;
mod variables;

pub use file_pattern::Pattern;
pub use found::{Found, marker_path};
pub use naming::namings;
pub use variables::{Variables, names_in};
