//! Reading model files, and errors that show file, line and fix.
//!
//! The format is [YAML 1.2](https://yaml.org/spec/1.2.2/).

mod blanks;
mod file;
mod folder;
mod form_schemas;
pub mod forms;
mod syntax;

pub use blanks::NULLABLE_KEY;
pub use file::{File, parse};
pub use folder::read;
