//! From a file's cells to the canonical values of a source's columns.

mod column_parser;
mod conventions;
mod row_parser;
mod totals;
mod trimming;

pub use row_parser::RowParser;
pub use trimming::key_part;
