//! The only module that speaks SQL. Its longer statements stand in `sql/`.

#[macro_use]
mod sql;

pub mod answers;
mod bulk;
mod copy;
pub mod dimension;
mod encoder;
pub mod held;
pub mod instants;
pub mod ledger;
pub mod locks;
pub mod query;
mod relation;
pub mod rows;
mod savepoint;
pub mod schema;
mod txn;

pub use bulk::Bulk;
pub use copy::Copy;
pub use encoder::{Encoder, Stored};
pub use relation::Bound;
pub use schema::Format;
pub use txn::{Access, Txn};
