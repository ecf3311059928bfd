//! From a file's cells to the canonical values of a source's columns.

mod column_parser;
mod conventions;
mod evidence;
mod flag_values;
mod path_values;
mod retyping;
mod row_parser;
mod spreadsheet;
mod trimming;

pub use flag_values::flag_value;
pub use retyping::retype;
pub use row_parser::RowParser;
pub use spreadsheet::is_shortened_key;
pub use trimming::key_part;
