//! Delimited text: CSV (<https://www.rfc-editor.org/rfc/rfc4180>), and its kin with other
//! delimiters.
//!
//! The `csv` crate is not used, since it takes a file that is cut off inside quotes as whole.

mod first_rows;
mod postgres_text;
mod reader;
mod rows;
mod swallowed_rows;
mod tokenizer;

pub use postgres_text::NULL as POSTGRES_NULL;
pub use reader::{check_last_line_end, read};
pub use tokenizer::is_blank;
