//! From a file's cells to the canonical values of a source's columns.

mod column_parser;
mod conventions;
mod evidence;
mod retyping;
mod row_parser;

mod trimming;

pub use column_parser::is_shortened_key;
pub use retyping::retype;
pub use row_parser::RowParser;
pub use trimming::key_part;
