//! Opening the vault, and keeping its tables in step with the model.
//!
//! The vault records a `shape` for each of its tables. `planner` compares those with the model's
//! shapes and with the database's `catalog`, and writes the statements of a [`Plan`].

mod alter;
mod catalog;
mod create;
mod evolution;
mod plan;
mod planner;
mod server;
mod shape;
mod store;
mod upgrade;
mod views;

pub(super) use create::{create_index, primary_key};
pub use plan::GainedColumn;
pub use store::{Store, mark_left_behind};
