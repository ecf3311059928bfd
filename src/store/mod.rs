//! The only module that speaks SQL. Its longer statements stand in `sql/`.

#[macro_use]
mod sql;

pub mod answers;
mod beside;
mod bulk;
mod citus;
mod copy;
pub mod derivation;
pub mod dimension;
mod encoder;
pub mod erasure;
mod failure;
pub mod format;
pub mod gaps;
pub mod instants;
pub mod journal;
pub mod ledger;
mod left_out_dimension;
pub mod locks;
mod new_rows;
pub mod positions;
mod pristine;
pub mod published;
pub mod quarantine;
mod received;
pub mod refusals;
mod relation;
pub mod respelled_keys;
pub mod restated;
pub mod rows;
pub mod schema;
pub mod script;
pub mod stored;
pub mod summary;
mod swap;
mod technical;
mod txn;
pub mod user_sql;
mod validity;
mod wire;

pub use beside::{Builder, with_builder};
pub use bulk::CommonValue;
pub use copy::{Copy, SendRows};
pub use encoder::Encoder;
pub use left_out_dimension::LeftOutDimension;
pub use new_rows::NewRows;
pub use received::{Decode, Received};
pub use relation::Bound;
pub use sql::Sql;
pub use swap::drop_leftovers;
pub use technical::TechnicalColumns;
pub use txn::{Access, Txn};
