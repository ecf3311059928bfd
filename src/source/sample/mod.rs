//! What sample files show, to draft a model from. This is the one place where rawvault guesses.
//!
//! A file is read three times: for its `outline`, for the rows that are `no_data`, and for each
//! `column`'s type and the keys that it could have.

mod column;
mod file;
mod first_row;
mod key_candidate;
mod no_data;
mod outline;
mod short_years;
mod words;

pub use column::{Column, Meaning};
pub use file::Sample;
pub use no_data::NoDataRule;
pub use words::{Words, is_identifier_word, is_named_as_amount, looks_personal};
