//! Opening the vault, and keeping its tables in step with the model.
//!
//! The vault records a `shape` for each of its tables. `planner` compares those with the model's
//! shapes and with the database's `catalog`, and writes the statements of a [`Plan`].

mod alter;
mod catalog;
mod comments;
mod create;
mod dependents;
mod evolution;
mod plan;
mod planner;
mod recorded;
mod server;
mod shape;
mod store;
mod upgrade;
mod views;

pub use catalog::Catalog;
pub(super) use create::{create_index, primary_key};
pub use dependents::REMADE_VIEW;
pub use plan::{EmptiedTable, GainedColumn, Plan};
pub use recorded::recorded_element;
pub use store::{Store, mark_left_behind};
pub(super) use views::{Definition, Views};
