//! Starting a model: a draft from sample files or from a database, or one of the bundled examples.
//!
//! None overwrites anything. If a file with other content is in the way, nothing is written.

mod database;
mod example;
mod file_source;
mod file_tables;
mod files;
mod names;
mod samples;
mod settings;
mod text;

pub use database::from_database;
pub use example::from_example;
pub use samples::from_samples;
pub use settings::{Kind, Settings};
pub use text::Draft;
