//! A source's rows as they were at an instant.
//!
//! `tables` chooses the tables that the rows can be put together from, and `question` reads them.

mod question;
mod tables;

pub use question::{Export, export};
