//! Delimited text: CSV (<https://www.rfc-editor.org/rfc/rfc4180>), and its kin with other
//! delimiters.
//!
//! The `csv` crate is not used, since it takes a file that is cut off inside quotes as whole.

mod first_rows;
mod reader;
mod rows;
mod tokenizer;

pub use reader::read;
