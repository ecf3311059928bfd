//! A source's rows as they were at an instant.
//!
//! They come from the journal. Only if that lacks a load that counts are they put together from
//! the tables, which `tables` chooses.

mod ended_versions;
mod filter;
mod from_journal;
mod from_tables;
mod identity;
mod quarantined_keys;
mod question;
mod tables;

pub use question::{Export, export};
