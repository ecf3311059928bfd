//! A source's rows as they were at an instant.
//!
//! They are what its batches add up to. Only if a load that counts is given are they put together from
//! the tables.

mod filter;
mod from_tables;
mod question;
mod row_sorter;

pub use question::{Export, export};
