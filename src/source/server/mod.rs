//! Where queries run.
//!
//! A new kind of server is a file that fulfils the trait in `contract`, and a line in `choice`.

mod catalog;
mod choice;
mod contract;
mod mysql;
mod postgres;

pub use catalog::{CatalogColumn, CatalogTable, ForeignKey, tables};
pub use choice::Snapshots;
pub use contract::{Argument, Extract};
pub use postgres::query_within;
